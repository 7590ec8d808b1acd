#pragma once

#include "tests/runtime/simulation/clients/office.hpp"

namespace muster::simulation {

/// Now and then finishes a job that does not exist, with a result that takes a slow link up to two
/// election timeouts. That makes a large request and a large entry, and leaves the state small.
inline void send_ballast(Office& office, Node& node) {
  if (!office.plan.slow_links) return;
  office.repeat(node, 60s, [&office, &node] {
    World& world = office.world;
    const JobId job{.shard = static_cast<ShardId>(world.below(office.plan.replica.shards)),
                    .number = 1'000'000};
    Finish finish{{job, Fence{1}},
                  std::string(world.below(2 * office.plan.weather.bytes_per_second), ' ')};
    office.caller.ask(node, std::move(finish), {ErrorCode::no_job}, {});
  });
}

}  // namespace muster::simulation
