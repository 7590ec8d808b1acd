#pragma once

// Queries read a shard, and see every change that was answered before they were asked. Each names
// its reply.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "runtime/model/actor.hpp"
#include "runtime/model/cluster/backup.hpp"
#include "runtime/model/cluster/level.hpp"
#include "runtime/model/cluster/worker.hpp"
#include "runtime/model/cron/cron.hpp"
#include "runtime/model/id.hpp"
#include "runtime/model/job.hpp"
#include "runtime/model/tasks/journal.hpp"
#include "runtime/model/tasks/stream.hpp"
#include "runtime/model/tasks/task.hpp"
#include "runtime/model/topic.hpp"

namespace muster::runtime {

/// Where a scan goes on. Zero starts one, and in a reply ends it. Always below 2^63.
using Cursor = std::uint64_t;

/// -> JobInfo, or Nothing
struct ShowJob {
  JobId id;
};

/// -> QueueInfo, or Nothing
struct ShowQueue {
  std::string queue;
};

/// Ready jobs, with their bodies. -> JobPage
struct PeekQueue {
  std::string queue;
  std::uint32_t count = 1;
  bool newest_first = false;
};

/// A page may be empty before the scan has ended. -> QueuePage
struct ScanQueues {
  Cursor cursor = 0;
  std::uint32_t count = 100;
  bool only_declared = false;
  /// For monitoring. It writes nothing, and so a leader that has just been deposed may answer it.
  /// It also leaves out the dormant queues, which have nothing to watch: see jobs/dormancy.hpp.
  bool may_be_stale = false;
};

/// A page may be empty before the scan has ended. Within a queue, jobs come by status and then
/// oldest first; one whose status changes during the scan may be missed or repeated. Those of a
/// key, a tenant or a name, or of all queues, come as for `in_order`. -> JobPage
struct ScanJobs {
  Cursor cursor = 0;
  std::uint32_t count = 100;
  std::optional<std::string> queue;
  std::vector<Status> statuses;  ///< Empty means any.
  bool with_payloads = false;    ///< Fill in bodies and results.
  JobFilter filter;
  /// In the order of adding, so that a job which passes throughout comes exactly once.
  Since<3, bool> in_order;
  /// Of each part of its queue, only the `count` latest of each status, newest first.
  Since<3, bool> only_latest;
};

/// -> Totals
struct CountAll {};

/// The job that has a NAME. -> Added, or Nothing
struct FindJob {
  static constexpr FeatureLevel needs_level = 3;

  std::string queue;
  std::string name;
  ShardId width = 1;  ///< Filled in by the router: how wide it takes the queue to be.
};

/// Those that have limits of their own. -> TenantList
struct ListTenants {
  static constexpr FeatureLevel needs_level = 3;

  std::string queue;
};

/// For a driver that moves the clock by hand. -> NextTimer
struct FindNextTimer {
  static constexpr FeatureLevel needs_level = 3;
};

using Query = std::variant<ShowJob, ShowQueue, PeekQueue, ScanQueues, ScanJobs, CountAll, GetStep,
                           ShowHistory, ScanSchedules, TopicQuery, BackupQuery, ReadRecord,
                           ShowStep, ReadStream, FindJob, FindNextTimer, GetState, ShowActor,
                           ScanActors, ListTenants, ShowSchedule, ScanWorkers>;

}  // namespace muster::runtime
