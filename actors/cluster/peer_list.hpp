#pragma once

// The list of a cluster's founding members, which is the same on each of them.

#include <optional>
#include <vector>

#include "runtime/model/cluster/roster.hpp"

namespace muster::actors {

/// Sorts them. It refuses too many, a repeat, and an address that cannot be dialled.
runtime::Result<std::vector<runtime::Address>> make_peer_list(std::vector<runtime::Address> peers);

/// Which of the peers is the node whose port is `bound` there, if it can tell. It may block on a
/// look-up. A node that has been a member gives its `roster`, and its id there.
std::optional<runtime::Address> find_own_entry(const std::vector<runtime::Address>& peers,
                                               const runtime::Address& bound,
                                               const runtime::Roster& roster = {},
                                               runtime::NodeId self = 0);

}  // namespace muster::actors
