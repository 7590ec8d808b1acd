#pragma once

#include <cstdint>
#include <string>

#include "runtime/model/command.hpp"
#include "runtime/model/limits.hpp"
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
  std::string read(const Payload& payload);
  /// Moves the timer whose time a row keeps in `slot`.
  void set_timer(Timer timer, std::uint64_t subject, std::optional<ElapsedTime>& slot,
                 std::optional<ElapsedTime> time);

  const ShardId shard;
  const ShardId shards;
  const std::size_t budget_bytes;  ///< Only the simulator makes it smaller.
  Header header;
  Table<JobNumber, Job> jobs;
  Table<std::uint64_t, std::string> blobs;
  Table<QueueNumber, Queue> queues;
  Table<std::string, QueueNumber> queue_numbers;
  Table<std::uint64_t, Session> sessions;
  Table<std::uint64_t, Letter> outbox;  ///< By `letter_key`.
  Table<std::string, Claim> claims;     ///< By `claim_key`.
  Table<std::uint64_t, Tenant> tenants;
  Table<std::string, std::uint64_t> tenant_numbers;  ///< By `tenant_key`.
  Table<JobNumber, Task> tasks;
  Table<std::string, StepRecord> steps;  ///< By `step_key`, as is the next.
  Table<std::string, StepNumber> step_numbers;
  Table<std::uint64_t, ScheduleRecord> schedules;
  Table<std::string, std::uint64_t> schedule_numbers;
  Table<std::uint64_t, std::uint32_t> blob_shares;  ///< A blob's owners beyond its first.
  Table<std::uint64_t, Backfill> backfills;         ///< At most one, under 0.
  Index by_status;                                  ///< `listing_of`, position, job.
  Index timers;                                     ///< Timer, due time, subject.
  Index sessions_by_use;                            ///< 0, time of last use, session.
  /// Lane, rank, job. Kind, turn, tenant. A key's line, place, job. Queue, `limited_since`, tenant.
  /// `overflow_group`, place, job.
  Index waiting;
  Index enclosures;   ///< Shard, number of a letter to it, the blob that is its job's body.
  Index by_key;       ///< `key_group`, job, queue.
  Index live_queues;  ///< 0, queue, 0.
  TopicTables topics;
  // These are not stored, and differ between replicas. Only `Budget` may base a rule on one.
  /// Of what rules have read or copied since the last flush, which no entry's size accounts for.
  std::size_t copied_bytes = 0;
  std::size_t kept_reply_bytes = 0;  ///< Likewise, of the replies that sessions have gained.
  std::uint64_t work = 0;            ///< All that has ever been charged: see budget.hpp.

 private:
  StateStore& store_;
};

constexpr std::uint64_t status_group(QueueNumber queue, Status status) {
  return queue << 8 | static_cast<std::uint64_t>(status);
}

/// Lists a queue's ready jobs that are not plain.
constexpr std::uint64_t aside_group(QueueNumber queue) { return queue << 8 | status_count; }

/// Lists in `State::waiting` a queue's ready jobs that wait for a lane.
constexpr std::uint64_t overflow_group(QueueNumber queue) { return std::uint64_t{1} << 62 | queue; }

/// A parent must know its child's id at once, so it numbers a child for another shard itself, in a
/// range that is its own shard's.
constexpr JobNumber foreign_number(ShardId from, std::uint64_t number) {
  return JobNumber{1} << 54 | JobNumber{from} << 46 | (number & ((JobNumber{1} << 46) - 1));
}
constexpr bool is_foreign(JobNumber number) { return number >> 54 == 1; }

inline std::string tenant_key(QueueNumber queue, std::string_view name) {
  std::string key;
  append_key(key, queue);
  return key.append(name);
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
