#pragma once

// A node whose folder is damaged may have lost entries that it has acknowledged, or a vote. If it
// went on as itself, it could help to elect a leader that lacks what has been answered. So it is
// never patched: it comes back as a new member with nothing, and its shards' leaders fill it as
// they would any newcomer. Until then, the others treat its old self as a node that is down.

#include "actors/node/node.hpp"
#include "runtime/model/storage_fault.hpp"
#include "runtime/storage/folder/data_folder.hpp"

namespace muster::actors {

/// Nothing if it is missing or damaged.
std::optional<runtime::Identity> legible_identity(const runtime::DataFolder& folder);

/// Moves the folder's files aside, and makes it a newcomer's. If the others cannot carry every
/// shard without this node, it changes nothing and throws `std::runtime_error`, which says why.
void repair_folder(const runtime::DataFolder& folder, const runtime::Damage& damage,
                   const NodeOptions& options, const runtime::Address& advertised);

/// The roster is only a copy, which the node gets again. A damaged one is moved aside.
void drop_damaged_roster(const runtime::DataFolder& folder);

}  // namespace muster::actors
