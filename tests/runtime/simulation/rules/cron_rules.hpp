#pragma once

#include "tests/runtime/simulation/rules/chronicle.hpp"

namespace muster::simulation {

/// Each time of a schedule fires once, not early, or else is counted as skipped.
class CronRules {
 public:
  CronRules(World& world, ShardId shards) : world_(world), clocks_(shards) {}

  /// After each entry.
  void check(const Chapter& chapter);
  /// Once no letter is on its way.
  void audit() const;

 private:
  struct Clock {
    WallTime latest;
    bool set_back = false;  ///< So far that schedules may fire again.
  };
  struct Known {
    ScheduleRecord row;
    bool remade = false;  ///< After it was deleted, which forgets what has fired.
    std::multiset<WallTime> jobs;
  };

  void check_row(const Chapter& chapter, ScheduleRecord row);
  void check_job(const Life& life);

  World& world_;
  std::vector<Clock> clocks_;  // By shard.
  std::map<std::string, Known> schedules_;
};

}  // namespace muster::simulation
