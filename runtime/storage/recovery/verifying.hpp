#pragma once

// Checks of a stopped node's folder. They change nothing, and throw `Damage` for the first that
// they find.

#include <functional>
#include <vector>

#include "runtime/model/queue.hpp"
#include "runtime/storage/folder/data_folder.hpp"

namespace muster::runtime {

/// How much of a shard a node has.
struct ShardExtent {
  Term last_term = 0;
  LogIndex last_index = 0;
  LogIndex applied_index = 0;
  StatusCounts counts;  ///< As of that entry.
};

/// Reads a shard's log, and checks it against its state.
ShardExtent measure_shard(Storage& storage, ShardId shard, ShardId shards);
/// The same, and its `Damage` names the folder.
ShardExtent check_shard(const DataFolder& folder, Storage& storage, ShardId shard, ShardId shards);

/// Reads all that the folder holds, and tells `on_read` of the bytes of state as it goes.
std::vector<ShardExtent> verify_folder(const DataFolder& folder,
                                       const std::function<void(std::uint64_t)>& on_read);

}  // namespace muster::runtime
