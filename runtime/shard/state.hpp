#pragma once

#include <cstdint>
#include <string>

#include "runtime/model/command.hpp"
#include "runtime/model/limits.hpp"
#include "runtime/shard/actors/actor_records.hpp"
#include "runtime/shard/cron/cron_records.hpp"
#include "runtime/shard/index.hpp"
#include "runtime/shard/records.hpp"
#include "runtime/shard/state_store.hpp"
#include "runtime/shard/table.hpp"
#include "runtime/shard/tasks/task_records.hpp"
#include "runtime/shard/topics/tables.hpp"

namespace muster::runtime {

/// The groups of `State::timers`. An entry fires them in this order, so a job that has both expired
/// and lapsed is not retried.
enum class Timer : std::uint8_t {
  ttl,
  lease,
  delay,
  sweep,
  at,
  dedup,
  limits,
  tenant,
  cleanup,
  cron_due,
  cron_planned,
  retention,
  feed,
  record_name,
  member,
  upkeep,
  dormancy,
  backfill,
  reservation,
  actor,
  detour,
  put_off,
  deletion,
  worker,
};

/// All that a shard knows. Changes stay in memory until `flush`, which stores them together with
/// the header that says how far the log has been applied.
class State {
 public:
  State(StateStore& store, ShardId shard, ShardId shards,
        std::size_t budget_bytes = limits::budget_bytes);

  /// Only between two entries. It invalidates every pointer into a table.
  void flush();
  /// Flushes, and returns a view of all its keys that later entries do not change.
  std::unique_ptr<Snapshot> snapshot();
  /// The header, if it is among these pairs of a snapshot.
  static std::optional<Header> header_among(const std::vector<KeyValue>& pairs);
  static bool is_job_key(std::string_view key);
  /// About how much memory a flush would free.
  [[nodiscard]] std::size_t weight() const;
  /// The header that a restart after a crash would find.
  Header durable_header();

  [[nodiscard]] bool is_home_of(std::string_view queue) const {
    return shard_of_queue(queue, shards) == shard;
  }
  const Queue* find_queue(const std::string& name);
  const Job* find_job(const JobId& id);
  const Task* find_task(const Job& job) {
    return job.extras->is_task ? &tasks.at(job.id.number) : nullptr;
  }
  /// Whether it has a step or a signal, and not merely a stream.
  bool takes_steps(const Job& job) {
    const Task* task = find_task(job);
    return task != nullptr && (task->steps > 0 || !(task->streams || task->exchanged));
  }
  std::string read(const Payload& payload);
  /// Moves the timer whose time a row keeps in `slot`.
  void set_timer(Timer timer, std::uint64_t subject, std::optional<ElapsedTime>& slot,
                 std::optional<ElapsedTime> time);

  StateStore& store;
  const ShardId shard;
  const ShardId shards;
  const std::size_t budget_bytes;  ///< Only the simulator makes it smaller.
  Header header;

  // Each has the tag that its stored keys start with. A new one also goes into `tables_of`.
  Table<JobNumber, Job> jobs{store, job_tag, is_small_and_unfinished};
  Table<std::uint64_t, std::string> blobs{store, 'b'};
  Table<QueueNumber, Queue> queues{store, 'q', keep_all};
  Table<std::string, QueueNumber> queue_numbers{store, 'n', keep_all};
  Table<std::uint64_t, Session> sessions{store, 'c', keep_all};
  Table<std::uint64_t, Letter> outbox{store, 'o'};  ///< By `letter_key`.
  Table<std::string, Claim> claims{store, 'k'};     ///< By `claim_key`.
  Table<std::uint64_t, Tenant> tenants{store, 'e', keep_all};
  Table<std::string, std::uint64_t> tenant_numbers{store, 'f', keep_all};  ///< By `key_in_queue`.
  Table<JobNumber, Task> tasks{store, 'a'};
  Table<std::string, StepRecord> steps{store, 'p'};  ///< By `step_key`, as is the next.
  Table<std::string, StepNumber> step_numbers{store, 'm'};
  Table<std::string, MapItem> map_items{store, 'd'};         ///< By `map_item_key`.
  Table<std::string, std::string> stream_items{store, 'g'};  ///< By `item_key`.
  Table<std::uint64_t, ScheduleRecord> schedules{store, 'C'};
  Table<std::string, std::uint64_t> schedule_numbers{store, 'E'};
  Table<std::uint64_t, std::uint32_t> blob_shares{store, 'r'};  ///< Its owners beyond the first.
  Table<std::uint64_t, Backfill> backfills{store, 'x'};         ///< At most one, under 0.
  Table<std::string, Actor> actors{store, 'A'};                 ///< By `key_in_queue`.
  Table<std::uint64_t, ActorTimer> actor_timers{store, 'I'};
  Table<std::string, FollowUp> held_letters{store, 'H'};  ///< By `key_in_queue`, of a number.
  Table<std::uint64_t, WorkerRow> workers{store, 'L', keep_all};  ///< By instance.
  TopicTables topics{store};

  // Each comment names the three parts of an `IndexKey`: group, order, item.
  Index by_status{store, 's'};        ///< `listing_of`, position, job.
  Index timers{store, 't'};           ///< Timer, due time, subject.
  Index sessions_by_use{store, 'u'};  ///< 0, time of last use, session.
  Index enclosures{store, 'v'};       ///< Shard, number of a letter to it, its job's body's blob.
  Index by_label{store, 'y'};         ///< `label_group`, job, queue.
  Index workers_by_name{store, 'M'};  ///< 0, the name's hash, instance.
  Index live_queues{store, 'w'};      ///< 0, queue, 0.
  Index reserved{store, 'z'};         ///< `reserved_group`, rank, job.
  /// All that waits its turn. See dispatch.hpp.
  ///   a lane's jobs:             lane, rank, job
  ///   a rotation:                kind, turn, tenant
  ///   the jobs behind a key:     the claim's group, place, job
  ///   the tenants at a limit:    queue, `limited_since`, tenant
  ///   the jobs without a lane:   `overflow_group`, place, job
  ///   the timers put off:        `put_off_group`, due time, timer
  ///   the tenants with own limits: `own_limits_group`, tenant, 0
  Index waiting{store, 'l'};

  // These are not stored, and differ between replicas. Only `Budget` may base a rule on one.
  /// Of what rules have read or copied since the last flush, which no entry's size accounts for.
  std::size_t copied_bytes = 0;
  std::size_t kept_reply_bytes = 0;  ///< Likewise, of the replies that sessions have gained.
  std::uint64_t work = 0;            ///< All that has ever been charged: see budget.hpp.

 private:
  static constexpr char job_tag = 'j';
  static bool is_small_and_unfinished(const Job& job);
};

constexpr std::uint64_t status_group(QueueNumber queue, Status status) {
  return queue << 8 | static_cast<std::uint64_t>(status);
}

/// Lists a queue's ready jobs that are not plain.
constexpr std::uint64_t aside_group(QueueNumber queue) { return queue << 8 | status_count; }

/// Lists in `State::waiting` a queue's ready jobs that wait for a lane.
constexpr std::uint64_t overflow_group(QueueNumber queue) { return std::uint64_t{1} << 62 | queue; }

/// Lists in `State::waiting` a queue's timers that are put off.
constexpr std::uint64_t put_off_group(QueueNumber queue) { return std::uint64_t{1} << 61 | queue; }

/// Lists in `State::waiting` a queue's tenants that have limits of their own.
constexpr std::uint64_t own_limits_group(QueueNumber queue) {
  return std::uint64_t{1} << 60 | queue;
}

/// Lists a queue's tasks that are reserved for one keeper.
constexpr std::uint64_t reserved_group(QueueNumber queue, std::uint64_t keeper) {
  return (queue * 0x9e3779b97f4a7c15 ^ keeper) & INT64_MAX;
}

/// A parent must know its child's id at once, so it numbers a child for another shard itself, in a
/// range that is its own shard's.
constexpr JobNumber foreign_number(ShardId from, std::uint64_t number) {
  return JobNumber{1} << 54 | JobNumber{from} << 46 | (number & ((JobNumber{1} << 46) - 1));
}
constexpr bool is_foreign(JobNumber number) { return number >> 54 == 1; }

/// For a row that is found by a name or a number within its queue.
std::string key_in_queue(QueueNumber queue, const auto& name) {
  std::string key;
  append_key(key, queue);
  append_key(key, name);
  return key;
}

template <class Time>
constexpr IndexKey timer_key(Timer timer, Time due, std::uint64_t subject) {
  return {static_cast<std::uint64_t>(timer),
          static_cast<std::uint64_t>(due.time_since_epoch().count()), subject};
}

constexpr std::uint64_t letter_key(ShardId to, std::uint64_t number) {
  return std::uint64_t{to} << 56 | number;
}

}  // namespace muster::runtime
