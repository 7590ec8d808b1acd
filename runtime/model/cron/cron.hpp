#pragma once

// A schedule adds a job at each time of its cron expression. It lives on the shard that its name
// hashes to.
//
// Replicas may have different time zone data, so the state machine never works out a time. The
// leader does, and puts the outcome in its entry as a `CronPlan`.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "runtime/model/job.hpp"

namespace muster::runtime {

/// Whether a schedule adds a job while its previous one is unfinished.
enum class Overlap : std::uint8_t { allow, skip };

/// Which of the times that were missed still fire.
enum class CatchUp : std::uint8_t { last, none, all };

struct Schedule {
  std::string name;
  std::string expression;
  std::string zone = "UTC";
  Overlap overlap = Overlap::allow;
  CatchUp catch_up = CatchUp::last;
  NewJob job;
};

/// Makes a schedule, or replaces the one of that name and keeps its counts. -> Done
struct SetSchedule {
  Schedule schedule;
  std::uint32_t origin = 0;  ///< Filled in by the router.
};

/// The jobs that it has added stay. -> Count
struct DeleteSchedule {
  std::string name;
};

/// The times that pass while it is paused neither fire nor count. -> Count
struct PauseSchedule {
  static constexpr FeatureLevel needs_level = 3;

  std::string name;
  bool paused = true;
};

/// Adds its job now, as a client would. The router does that. -> Added, or Nothing
struct RunSchedule {
  static constexpr FeatureLevel needs_level = 3;

  std::string name;
};

struct CronCommand {
  std::variant<SetSchedule, DeleteSchedule, PauseSchedule, RunSchedule> action;
};

/// A query. -> ScheduleInfo with the whole body, or Nothing
struct ShowSchedule {
  static constexpr FeatureLevel needs_level = 3;

  std::string name;
};

/// A query. A page may be empty before the scan has ended. -> SchedulePage
struct ScanSchedules {
  std::uint64_t cursor = 0;
};

/// What has become of a schedule's times.
struct CronTally {
  std::uint64_t fired = 0;
  std::uint64_t missed = 0;      ///< Left out by its catch-up rule.
  std::uint64_t overlapped = 0;  ///< Added nothing, because the job would have been a duplicate.
};

struct ScheduleInfo {
  Schedule schedule;  ///< In a page, with only the start of a long body.
  std::uint64_t body_bytes = 0;
  std::optional<WallTime> next;
  std::optional<WallTime> last;  ///< The latest time that fired or overlapped.
  CronTally tally;
  std::string error;  ///< Why it cannot fire at present.
  Since<3, bool> paused;
};

struct SchedulePage {
  std::uint64_t cursor = 0;
  std::vector<ScheduleInfo> schedules;
};

/// A leader's decision about one schedule. It counts only if the schedule is still as the leader
/// saw it, so no time fires twice however often leaders change.
struct CronPlan {
  std::uint64_t schedule = 0;
  std::uint64_t version = 0;
  std::vector<WallTime> times;  ///< Each adds a job.
  std::uint64_t missed = 0;
  WallTime covered;  ///< Every time up to this has been dealt with.
  WallTime due;      ///< When to plan again.
  std::string error;
};

struct ScheduleRef {
  ShardId shard = 0;
  std::uint64_t number = 0;
};

/// A letter to a schedule from its queue's shard: a time has added no job.
struct Overlapped {
  ScheduleRef schedule;
};

}  // namespace muster::runtime
