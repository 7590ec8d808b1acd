#pragma once

// Queries read a shard, and see every change that was answered before they were asked. Each names
// its reply.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "runtime/model/backup.hpp"
#include "runtime/model/cron.hpp"
#include "runtime/model/id.hpp"
#include "runtime/model/job.hpp"
#include "runtime/model/task.hpp"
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
  /// It writes nothing, and so a leader that has just been deposed may answer it.
  bool may_be_stale = false;
};

/// A job must meet all that is set.
struct JobFilter {
  std::optional<std::string> tenant;
  std::optional<std::string> key;
  std::optional<std::string> error;  ///< Is somewhere in the job's error.
  std::optional<WallTime> finished_from;
  std::optional<WallTime> finished_before;

  [[nodiscard]] bool empty() const {
    return !tenant && !key && !error && !finished_from && !finished_before;
  }
};

/// A page may be empty before the scan has ended. Within a queue, jobs come by status and then
/// oldest first; one whose status changes during the scan may be missed or repeated. -> JobPage
struct ScanJobs {
  Cursor cursor = 0;
  std::uint32_t count = 100;
  std::optional<std::string> queue;
  std::vector<Status> statuses;  ///< Empty means any.
  bool with_payloads = false;    ///< Fill in bodies and results.
  JobFilter filter;
};

/// -> Totals
struct CountAll {};

using Query = std::variant<ShowJob, ShowQueue, PeekQueue, ScanQueues, ScanJobs, CountAll, GetStep,
                           ShowHistory, ScanSchedules, TopicQuery, BackupQuery>;

}  // namespace muster::runtime
