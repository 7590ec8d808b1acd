#pragma once

#include "tests/runtime/simulation/rules/chronicle.hpp"

namespace muster::simulation {

/// Which jobs a queue may take, and which may start: docs/scheduling.md, worked out from the jobs
/// alone and not from the lanes and claims that the state machine keeps.
class DispatchRules {
 public:
  DispatchRules(World& world, ShardId shards) : world_(world), shards_(shards) {}

  /// After each entry.
  void check(const Chapter& chapter);

 private:
  /// A queue, and a tenant or some other name in it.
  using Name = std::pair<std::string, std::string>;
  struct LastStart {
    Fence fence{};
    std::uint64_t entry = 0;
  };
  struct Shard {
    std::uint64_t last_fence = 0;
    WallTime latest_wall;
    std::map<Name, LastStart> turns;
    std::uint64_t turns_known_since = 0;
    std::set<Fence> runs;
  };

  void check_arrival(const Chapter& chapter, const Life& life);
  void check_names(const Chapter& chapter, const Life& life);
  void check_start(const Chapter& chapter, const Chapter::Change& start);
  void check_limits(const Chapter& chapter, const Life& life, const std::string& tenant,
                    std::uint32_t concurrency, Rate rate);
  void check_turn(const Chapter& chapter, const Chapter::Change& start, const Life& passed_over);

  World& world_;
  std::set<JobId> enqueued_;  ///< The delayed jobs that ENQUEUE has made ready.
  std::vector<Shard> shards_;
  std::map<Name, ShardId> parts_;
  std::map<Name, const Life*> named_;
  std::map<Name, ElapsedTime> deduplicated_until_;
  std::map<Name, std::vector<ElapsedTime>> starts_;
};

}  // namespace muster::simulation
