#pragma once

#include "runtime/replication/replica/replica.hpp"
#include "tests/runtime/simulation/world.hpp"

namespace muster::simulation {

/// How badly the network and the disks behave. Each is "one in so many", and zero is never.
struct Weather {
  std::uint64_t lost_message = 0;
  std::uint64_t repeated_message = 0;
  std::uint64_t late_message = 0;
  std::uint64_t slow_sync = 0;
  /// The longest that a node goes without asking another for its roster.
  Micros gossip_interval = 100ms;
  // Of each link, each way, in a run with slow links. Zero is no limit.
  std::size_t bytes_per_second = 0;
  Micros delay{0};
};

/// What a seed has chosen for its run. Runs that differ in kind find more than many average ones.
struct Plan {
  /// Only what an operator does on purpose happens, and no client may notice it.
  bool calm = false;
  bool slow_links = false;
  std::size_t nodes = 0;
  std::uint32_t voters = 0;
  ReplicaOptions replica;
  /// A few bodies have up to 16 MiB. That is slow, so most runs make the budget small instead.
  bool huge_bodies = false;
  Micros clock_step{0};  ///< The most by which a wall clock is set, either way.
  Weather weather;       ///< It clears when the faults stop.
  Micros upgrade_at{0};  ///< Until then, members support only feature level 2.

  [[nodiscard]] bool upgrades() const { return upgrade_at > 0s; }
};

inline Plan draw_plan(World& world) {
  Plan plan;
  plan.calm = world.one_in(8);
  plan.nodes = world.one_in(2) ? 3 : 5;
  plan.voters = plan.nodes == 5 && world.one_in(3) ? 5 : 3;
  plan.replica = {.shards = world.pick<ShardId>({2, 2, 3}),
                  .cache_bytes = world.pick<std::size_t>({2'000, 20'000, 1 << 20}),
                  .checkpoint_bytes = world.pick<std::size_t>({1, 4'000, 4'000, 20'000}),
                  .trailing_bytes = world.pick<std::size_t>({0, 2'000, 20'000}),
                  .catch_up_bytes = world.pick<std::size_t>({20'000, 1 << 20}),
                  .snapshot_chunk_bytes = world.pick<std::size_t>({1'000, 4'000})};
  plan.huge_bodies = world.one_in(25);
  if (!plan.huge_bodies && world.one_in(2)) plan.replica.budget_bytes = 4'000;
  plan.clock_step = world.pick<Micros>({2s, 30s, 10min});
  plan.slow_links = world.one_in(plan.calm ? 2 : 6);
  if (plan.slow_links) {
    plan.weather.bytes_per_second = world.pick<std::size_t>({2'000'000, 5'000'000});
    plan.weather.delay = world.pick<Micros>({1ms, 20ms});
  }
  if (!plan.slow_links && world.one_in(8)) plan.upgrade_at = world.between(4s, 16s);
  if (plan.calm) return plan;
  plan.weather = {.lost_message = world.pick<std::uint64_t>({0, 100, 12}),
                  .repeated_message = world.pick<std::uint64_t>({0, 100, 12}),
                  .late_message = world.pick<std::uint64_t>({0, 100, 12}),
                  .slow_sync = world.pick<std::uint64_t>({0, 200, 20}),
                  .gossip_interval = world.pick<Micros>({100ms, 500ms, 4s}),
                  .bytes_per_second = plan.weather.bytes_per_second,
                  .delay = plan.weather.delay};
  return plan;
}

}  // namespace muster::simulation
