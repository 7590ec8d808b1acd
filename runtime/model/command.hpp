#pragma once

// Commands change a shard, and so go through its log. Each names the reply that it gets when it is
// not refused with an `Error`. They are stored as declared here: see encoding.hpp before changing
// a field.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "runtime/model/actor.hpp"
#include "runtime/model/cluster/roster.hpp"
#include "runtime/model/cluster/worker.hpp"
#include "runtime/model/cron/cron.hpp"
#include "runtime/model/id.hpp"
#include "runtime/model/job.hpp"
#include "runtime/model/queue.hpp"
#include "runtime/model/sqs/message_command.hpp"
#include "runtime/model/tasks/journal.hpp"
#include "runtime/model/tasks/stream.hpp"
#include "runtime/model/tasks/task.hpp"
#include "runtime/model/topic.hpp"

namespace muster::runtime {

inline constexpr Millis once_window = std::chrono::hours{7 * 24};

/// -> Added; for a message, Nothing if its queue is not declared
struct Add {
  NewJob job;
  std::optional<std::uint64_t> max_length;  ///< Refuse if this many jobs are ready.
  std::uint32_t origin = 0;                 ///< Filled in by the router.
  ShardId width = 1;  ///< Filled in by the router: how wide it takes the queue to be.
  /// Refuse if the queue took a job under this name within `once_window`. It is no part of the job.
  Since<2, std::string> once;
  Since<3, std::string> cause;  ///< For its history.

  /// The name that picks its part of a wide queue. Empty if any part will do.
  [[nodiscard]] const std::string& affinity() const {
    const std::string& of_job = job.options.scheduling->affinity();
    return of_job.empty() ? *once : of_job;
  }
};

/// Takes ready jobs, one from each queue in turn. Clients ask for it through `Fetch`. -> Leased
struct Lease {
  std::vector<std::string> queues;
  std::uint32_t count = 1;
  std::optional<Millis> duration;  ///< In place of the job's own.
  bool fenced = true;              ///< While the job runs, its bare id is answered with STALE.
  Box<Offers> offers;  ///< Together, the jobs that are granted need no more than is free.
  std::string worker;  ///< For the jobs' histories.
  Box<Receive> receive;
  Since<3, WithRecord> with_record;  ///< Below level 3 the router drops it.
  Since<3, WithState> with_state;    ///< It makes the queues actors' queues.
};

/// Extends a lease. With a bare id it is Disque's WORKING, which also takes hold of a job that is
/// not running. -> Renewed
struct Heartbeat {
  JobRef job;
  std::optional<Millis> duration;  ///< For this and later heartbeats.
  std::optional<std::string> progress;
};

/// Needs a token. Sending it again is harmless. -> Done
struct Finish {
  JobRef job;
  std::string result;
  std::vector<NewJob> follow_ups;
  std::vector<AddRecord> records;
  Since<3, ActorChange> change;  ///< To the actor of the job's key.
  /// The next job of its run. That starts under the same fence if it is still next and may start.
  /// If not, its token is STALE, as are those of the rest.
  Since<3, JobId> next;
};

/// Needs a token. -> Status
struct Fail {
  JobRef job;
  std::string error;
  std::optional<Millis> delay;  ///< In place of the backoff.
  bool fatal = false;           ///< No further attempt.
  bool crashed = false;         ///< The worker died; counted apart from a job's own errors.
  /// The job waits until it is redriven. That uses no attempt, runs no undo and tells no parent.
  bool park = false;
  /// The steps without attempts left that led to this. A redrive gives just those fresh ones.
  Since<3, std::vector<std::string>> steps;
};

/// Hands a job back without using an attempt. Needs a token. -> Done
struct Release {
  JobRef job;
  Millis delay{0};
  /// No worker saw the job, so even one that runs at most once may go out again. Without this,
  /// such a job is dead.
  bool undelivered = false;
};

/// One action on many jobs. Unknown jobs, and those that it does not apply to, are skipped. If one
/// is STALE, nothing on its shard changes. -> Count
struct Bulk {
  enum class Action : std::uint8_t { acknowledge, nack, enqueue, dequeue, remove, redrive, cancel };
  /// What a scan has picked the jobs for. They may have changed since.
  struct Condition {
    std::vector<Status> statuses;  ///< Empty means any.
    JobFilter filter;
  };

  Action action{};
  std::vector<JobRef> jobs;
  Since<3, Condition> only_if;
};

/// -> Done; from the home of a wide queue, the QueueCopy for its other parts
struct Configure {
  std::string queue;
  QueueSettings change;
};

/// -> As for Configure
struct SetPause {
  std::string queue;
  Pause pause;
};

/// Removes a queue with its jobs, actors, names and settings. That takes many entries, which need
/// no further command. -> Count, of the queues that are gone, once they are; from the home, as for
/// Configure
struct DropQueue {
  static constexpr FeatureLevel needs_level = 3;

  std::string queue;
  /// Only routers set it. It starts nothing, and its Count is 1 while the work goes on.
  bool only_ask = false;
};

/// Replaces a tenant's own limits. -> Done
struct LimitTenant {
  static constexpr FeatureLevel needs_level = 3;

  std::string queue;
  std::string tenant;
  TenantLimits limits;
};

/// Redrives one job, or says why not. -> Count
struct Redrive {
  static constexpr FeatureLevel needs_level = 3;

  JobId job;
  std::optional<std::string> body;  ///< In place of its own.
  std::optional<std::string> step;  ///< As in `Rewind`.
};

/// A job that results from a committed change, such as a finish. It is too late to refuse that
/// change, so no limit or pause applies to the job.
struct FollowUp {
  NewJob job;
  std::uint32_t origin = 0;
  std::optional<Parent> parent;
  std::optional<JobId> id;  ///< A child's, which its parent's shard has already given out.
  std::string cause;        ///< For its history.
  std::optional<ScheduleRef> schedule;  ///< Is told if the job turns out to be a duplicate.
  bool only_if_declared = false;        ///< Drop it unless its queue is declared.
  Since<3, std::string> otherwise;      ///< Or else give it to this queue, on the same terms.
  Since<3, Offered> offered;            ///< Is told whether it was dropped.
  Since<3, std::string> fatal_error;    ///< It is dead from the start, for an operator to redrive.
};

/// What one shard has committed, and another must therefore do.
using Letter =
    std::variant<FollowUp, QueueCopy, ChildEnded, CancelChild, Overlapped, TopicLetter, UnwindChild,
                 ChildUnwound, ReleaseChild, Sounding, AskProbe, OfferAnswered>;

/// Letters from another shard's outbox, numbered from `first`. Those that have come before are
/// dropped. Only shards send it. -> Count, the number of the last letter that has arrived
struct Deliver {
  ShardId from = 0;
  ShardId to = 0;
  std::uint64_t first = 0;
  std::vector<Letter> letters;
};

/// Adds a node to the roster, or corrects a member's entry. Only nodes send it. -> Done
struct Enrol {
  NodeId node = 0;
  Contact contact;
  std::uint32_t voters = 3;  ///< For each shard. It is read only from the first member.
  FeatureLevel supports = first_level;
};

/// Has the shards move off a member. -> Done
struct Dismiss {
  NodeId node = 0;
  bool released = false;  ///< All have moved, so drop it from the roster. Only nodes set it.
};

using Command =
    std::variant<Add, Lease, Heartbeat, Finish, Fail, Release, Bulk, Configure, SetPause, Deliver,
                 Enrol, Dismiss, QueueCopy, Step, Signal, Rewind, CronCommand, TopicCommand,
                 MessageCommand, Exchange, WakeTask, WriteStream, HostActors, ChangeActor,
                 DropQueue, LimitTenant, Redrive, CheckIn, DrainWorker>;

/// The rule that a command breaks whatever the state: a size, a range or a missing token.
[[nodiscard]] std::optional<Error> check(const Command& command);
[[nodiscard]] std::optional<Error> check(const Lease& lease);

}  // namespace muster::runtime
