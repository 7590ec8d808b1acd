#pragma once

#include "runtime/model/cluster/roster.hpp"

namespace muster::runtime {

/// Spreads the shards, and their leaders, evenly over the members that are not leaving. It starts
/// from the present placement and moves little, because each move copies a shard.
void rebalance(Roster& roster);

}  // namespace muster::runtime
