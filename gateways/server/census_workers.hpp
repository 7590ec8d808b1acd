#pragma once

// Which of a reading's queues have workers.

#include <vector>

#include "actors/cluster/status.hpp"
#include "gateways/server/census.hpp"

namespace muster::gateway {

/// Gives each queue its workers and their slots. It also adds to its `blocked` the idle slots that
/// no node's router counts for it, in such a way that one node counts each. This node is `self`.
void count_workers(Reading& reading, const std::vector<runtime::WorkerInfo>& workers,
                   const actors::ClusterStatus& cluster, const std::string& self);

}  // namespace muster::gateway
