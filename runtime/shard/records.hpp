#pragma once

// The rows of a shard's state. They are stored as declared here: see encoding.hpp before changing a
// field.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/model/cluster/entry.hpp"
#include "runtime/model/cluster/roster.hpp"
#include "runtime/model/cluster/tenure.hpp"
#include "runtime/model/job.hpp"
#include "runtime/model/queue.hpp"
#include "runtime/model/reply.hpp"
#include "runtime/shard/dispatch/meter.hpp"

namespace muster::runtime {

using QueueNumber = std::uint64_t;

/// A body or a result. A large one has a row of its own, which is written only once.
struct Payload {
  std::string bytes;
  std::uint64_t blob = 0;  ///< That row's number, or zero.
  Since<3, bool> shared;   ///< A letter may need that row too: see `State::blob_shares`.
};

/// When something happened, for a job's history.
struct Moment {
  std::uint64_t order = 0;  ///< From `Header::last_number`, since the wall clock gives no order.
  WallTime wall;
};

/// A job's latest lease. It is valid only while the job is running.
struct JobLease {
  Fence fence{};
  bool fenced = false;
  Millis duration{0};
  ActiveTime deadline;
  ActiveTime limit;  ///< No heartbeat moves the deadline past this.
  Moment started;    ///< Cleared once the job's history has it.
  std::string worker;
};

/// What a job that is waiting, or is scheduled for a time of day, waits for.
struct Wait {
  enum class For : std::uint8_t {
    nothing,
    sleep,
    signal,
    any_child,
    all_children,
    redrive,
    rewind,
    several,  ///< Any of `Task::waits`.
    move,     ///< The answer of the queue that a move task has offered it to.
  };
  For what{};
  std::string name;    ///< Of the signal, or else of the step.
  bool timed = false;  ///< It ends at the job's `due`.
  std::optional<WallTime> at;
};

/// The worker that has a waiting task's handler in memory, or that is the host of a message's
/// actor.
struct Kept {
  std::uint64_t keeper = 0;
  NodeId router = 0;      ///< Through which it fetches. Zero if the task is not to be reserved.
  bool reserved = false;  ///< The task is ready, and for now only that worker may take it.
  ElapsedTime until;      ///< The end of that.
  bool by_host = false;
};

struct PastEvent {
  std::uint64_t order = 0;
  Event event;
};

/// The fields that most jobs never use. They are boxed, so that those jobs stay small.
struct JobExtras {
  Wait wait;
  bool behind_key = false;
  bool behind_debounced = false;
  bool is_task = false;
  std::optional<Parent> parent;
  std::string cause;
  std::vector<PastEvent> past;
  std::uint32_t omitted = 0;      ///< Events that have been dropped from the front of `past`.
  Since<3, bool> behind_needs;    ///< It is in its queue's overflow: see dispatch.hpp.
  Since<3, Kept> kept;            ///< From its suspension until its next lease.
  Since<3, std::string> timer;    ///< The name of the actor's timer that it is the message of.
  Since<3, bool> before_mailbox;  ///< A delayed message, which joins its key's line when it is due.
};

struct Job {
  JobId id;
  QueueNumber queue = 0;
  Status status{};
  /// Its place among its queue's jobs of that status: `place` until it has finished, and
  /// from then on a later one, so that finished jobs are in the order in which they finished.
  std::uint64_t position = 0;
  JobOptions options;
  WallTime created;
  ElapsedTime born;  ///< Its TTL counts from here.
  /// When it becomes or became ready, when its lease began, or when its retention did.
  ElapsedTime due;
  WallTime finished;
  std::uint32_t attempt = 0;
  Tally tally;
  JobLease lease;
  std::string progress;
  std::string error;
  Payload body;
  Payload result;
  std::uint64_t place = 0;  ///< In the order of adding.
  std::uint64_t rank = 0;   ///< See `rank_of`.
  Box<JobExtras> extras;

  [[nodiscard]] bool at_most_once() const { return options.lease == Millis{0}; }
};

/// A key, a NAME, a name for UNIQUE, DEDUP or DEBOUNCE, or that of a receive.
struct Claim {
  JobId holder;
  std::uint64_t behind = 0;          ///< How many jobs wait for a key,
  std::uint64_t group = 0;           ///< and their group in `State::waiting`.
  JobNumber successor = 0;           ///< The job that runs after a debounced one that has started.
  Fence fence{};                     ///< For the name of a receive: the lease that it gave.
  Since<3, std::uint32_t> suspects;  ///< How many of a key's next leases get no run: see runs.hpp.
  /// For a claim that lasts a time: the subject of its timer, which may outlive it.
  Since<3, std::uint64_t> timer;
};

/// The jobs in lanes that have the same needs. See dispatch.hpp.
struct NeedsKind {
  std::uint64_t number = 0;  ///< The group of its rotation in `State::waiting`.
  Resources needs;
  std::uint64_t jobs = 0;
  std::uint64_t open = 0;  ///< Those whose tenant is within its limits.
};

struct Lane {
  std::uint64_t number = 0;  ///< Its group in `State::waiting`.
  std::uint64_t kind = 0;
  std::uint64_t jobs = 0;
};

struct Tenant {
  std::uint64_t number = 0;
  QueueNumber queue = 0;
  std::string name;
  std::uint64_t turn = 0;  ///< The lowest goes next.
  std::vector<Lane> lanes;
  std::uint32_t running = 0;
  Meter meter;
  std::uint64_t limited_since = 0;  ///< Set while a limit keeps its lanes out of the rotations.
  std::optional<ElapsedTime> review_at;
  Since<3, TenantLimits> own_limits;
};

/// See dormancy.hpp.
struct Activity {
  bool live = false;  ///< It is in `State::live_queues`.
  std::optional<ElapsedTime> review_at;
};

/// See hosts.hpp.
struct Host {
  std::uint64_t keeper = 0;
  NodeId router = 0;
  std::string worker;
  Millis max_idle{0};
  ElapsedTime attended;
  ElapsedTime leased;
  bool passed_over = false;
};

/// See spreading.hpp.
struct Detour {
  std::uint32_t soundings = 0;  ///< That have yet to come back.
  std::uint64_t released = 0;   ///< The letters from this one
  std::uint64_t held = 0;       ///< up to this are in `State::held_letters`.
  std::optional<ElapsedTime> release_at;
};

/// How far a queue's deletion has come with the rows that are found by their keys. See
/// deletion.hpp.
struct Deletion {
  std::uint32_t ranges_done = 0;
  std::string next_key;
};

struct Queue {
  QueueNumber number = 0;
  std::string name;
  QueueSettings settings;
  Pause pause;
  StatusCounts counts;
  std::uint64_t jobs_in = 0;
  std::uint64_t jobs_out = 0;
  ElapsedTime created;
  ElapsedTime used;
  std::optional<ElapsedTime> sweep_at;
  std::uint64_t version = 0;  ///< Of a wide queue's settings and pause.
  std::uint64_t aside = 0;    ///< How many of its ready jobs are not plain.
  std::vector<NeedsKind> kinds;
  std::uint64_t tenants = 0;
  std::uint64_t turns = 0;       ///< The latest that was given out.
  std::uint64_t plain_turn = 0;  ///< That of the jobs without a tenant.
  Meter meter;
  std::uint64_t limits_since = 0;  ///< Set until the tenants limited before this are reviewed.
  std::optional<ElapsedTime> review_at;
  Box<Declaration> declared;
  std::uint64_t purge_before = 0;  ///< Set until the jobs with an earlier place are removed.
  std::optional<ElapsedTime> upkeep_at;
  Since<3, std::uint64_t> overflow;  ///< How many of its ready jobs wait for a lane.
  Since<3, Activity> activity;
  Since<3, std::uint64_t> named;   ///< How many of its jobs have a NAME.
  Since<3, std::uint64_t> actors;  ///< How many of its keys have a row.
  Since<3, std::vector<Host>> hosts;
  Since<3, Detour> detour;
  Since<3, bool> resumes_timers;  ///< It has a `Timer::put_off`.
  Since<3, Timings> timings;
  Since<3, std::uint64_t> limited_tenants;  ///< How many have limits of their own.
  Since<3, Deletion> deletion;              ///< While one is under way.
  Since<3, bool> deleted;                   ///< And not used since.
  Since<3, std::uint64_t> deletions;        ///< As in `QueueCopy`.
};

struct WorkerRow {
  WorkerReport worker;
  NodeId router = 0;
  WallTime since;
  ActiveTime seen;
  ActiveTime deadline;
};

/// How far the rows from before level 3 have been put in its indexes. See backfill.hpp.
struct Backfill {
  std::uint64_t last_place = 0;  ///< Of the jobs from before.
  QueueNumber next_queue = 0;
  JobNumber next_job = 0;
};

struct AnsweredBatch {
  std::uint64_t number = 0;
  std::vector<Reply> replies;
};

struct Session {
  std::uint64_t applied = 0;
  ActiveTime used;
  std::vector<AnsweredBatch> unconfirmed;
};

/// The letters between this shard and one other, each way numbered from 1.
struct LetterCounts {
  std::uint64_t written = 0;
  std::uint64_t delivered = 0;
  std::uint64_t received = 0;
};

/// The one row that every entry changes.
struct Header {
  std::uint64_t applied_index = 0;
  std::uint64_t applied_term = 0;
  std::string configuration;  ///< The Raft group as of that entry, in the replica's encoding.
  LogTime time;
  std::uint64_t last_number = 0;  ///< The one counter for all ids and orders on this shard.
  std::uint64_t last_fence = 0;
  std::uint64_t queues = 0;  ///< Those whose home this is, unless they are deleted.
  StatusCounts counts;
  std::uint64_t sessions = 0;
  std::vector<LetterCounts> letters;  ///< By shard.
  Roster roster;                      ///< Only shard 0 has one.
  std::uint64_t schedules = 0;
  /// The highest of any entry. A rule that differs between versions goes by this alone.
  FeatureLevel level = first_level;
  std::uint64_t last_blob = 0;  ///< Their numbers have no gaps, so that they fill their pages.
  Since<3, std::vector<Tenure>> tenures;  ///< The latest, oldest first.
  /// The outages before level 3, which retention still counted.
  Since<3, Micros> counted_outages;
  Since<3, std::uint64_t> workers;

  /// The clock of retention, which stands still in an outage. It starts at the elapsed time at
  /// which the shard reached level 3, so the times in older rows stay valid.
  [[nodiscard]] ElapsedTime served(const LogTime& now) const {
    return counted_outages ? ElapsedTime{now.active.time_since_epoch() + *counted_outages}
                           : now.elapsed;
  }
};

}  // namespace muster::runtime
