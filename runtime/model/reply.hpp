#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "runtime/model/cron/cron.hpp"
#include "runtime/model/error.hpp"
#include "runtime/model/job.hpp"
#include "runtime/model/query.hpp"
#include "runtime/model/queue.hpp"
#include "runtime/model/tasks/task.hpp"
#include "runtime/model/topic.hpp"

namespace muster::runtime {

struct Done {};

/// There is no such job or queue, or a wait ran out.
struct Nothing {};

struct Added {
  JobId id;
  ShardId width = 1;  ///< Of its queue.
  bool existed =
      false;  ///< It is the job that has the NAME, or the UNIQUE, DEDUP or DEBOUNCE name.
};

/// Between shard and router: the queue is wider than the router thought, and the job's key or name
/// belongs to another part. Nothing has changed.
struct Misrouted {
  NewJob job;
  ShardId width = 1;
};

/// A job, lent to one worker.
struct Grant {
  JobId id;
  Fence fence{};
  std::string queue;
  std::string body;
  std::uint32_t attempt = 0;  ///< From 1.
  Millis lease{0};            ///< Until it lapses, unless renewed.
  Tally tally;
  Box<Scheduling> scheduling;
  Box<std::string> trace;
  std::uint32_t steps = 0;  ///< Recorded so far. If none, there is no need to ask for any.
  /// How often recorded steps have been forgotten. A step's idempotency key includes it.
  std::uint32_t round = 0;
  Box<Message> message;             ///< For a `Receive`.
  Since<3, Resumption> resumption;  ///< For a lease `with_record`, as is the next.
  Since<3, bool> at_most_once;      ///< To hand it back between two steps would kill it.
  Since<3, GrantedState> state;

  [[nodiscard]] JobRef token() const { return {id, fence}; }
};

struct Leased {
  std::vector<Grant> grants;  ///< Empty if no job was ready in time.
};

struct Renewed {
  Millis left{0};  ///< Shorter than the lease once the attempt nears its max-run.
  bool at_most_once = false;
};

struct Count {
  std::uint64_t jobs = 0;
};

struct JobPage {
  Cursor cursor = 0;
  std::vector<JobInfo> jobs;
};

struct QueuePage {
  Cursor cursor = 0;
  std::vector<QueueInfo> queues;
};

struct Totals {
  std::uint64_t queues = 0;
  StatusCounts counts;
  std::uint64_t blocked = 0;  ///< Fetches that wait on the node that was asked.
};

/// What one part of a queue has to give to one fetch.
struct Supply {
  std::uint64_t ready = 0;   ///< It may be too high, but is zero if a lease would get nothing.
  ShardId width = 1;         ///< Of the whole queue.
  bool crowded = false;      ///< A job would fit the worker's capacity, but not what is free.
  bool undemanding = false;  ///< Some of the jobs need no resources.
  std::vector<std::string> queues;  ///< For a glob: some of the queues that have the jobs.
};

struct NextTimer {
  static constexpr FeatureLevel needs_level = 3;

  std::optional<Micros> due_in;  ///< Of any kind, on any shard. It may be zero.
};

using Reply =
    std::variant<Done, Error, Nothing, Added, Leased, Renewed, Status, Count, JobInfo, QueueInfo,
                 JobPage, QueuePage, Totals, Supply, QueueCopy, Misrouted, StepValue, Spawned,
                 Joined, Timeline, SchedulePage, TopicReply, BackupBegun, BackupPiece, StepEntry,
                 RecordPage, Exchanged, StreamItems, NextTimer, ActorInfo, ActorPage, ActorHosts,
                 TenantList, ScheduleInfo, WorkerOrders, WorkerPage>;

}  // namespace muster::runtime
