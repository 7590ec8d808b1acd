#pragma once

#include "runtime/replication/router/shard_client.hpp"

namespace muster::runtime {

/// Reads the schedule from its `home`, and gives its job to `add`.
void run_schedule(ShardClient& home, const RunSchedule& run,
                  std::function<void(Add&&, Answer&&)> add, Answer answer);

}  // namespace muster::runtime
