#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "muster/job.hpp"

namespace muster {

/// No more than `count` attempts start in any stretch of `period`. A count of 0 is no limit.
struct Rate {
  std::uint32_t count = 0;
  Duration period = std::chrono::seconds{1};
};

/// A change to a queue's settings, which are stored. Whatever is unset stays as it is.
struct QueueSettings {
  std::optional<std::uint32_t> attempts{};    ///< 25 by default.
  std::optional<Duration> backoff_min{};      ///< 1 s, doubling after each failure.
  std::optional<Duration> backoff_max{};      ///< 1 h.
  std::optional<Duration> max_run{};          ///< 12 h.
  std::optional<Duration> retention{};        ///< 24 h for finished jobs; dead ones stay.
  std::optional<std::uint64_t> max_length{};  ///< Of ready jobs. 0, the default, is no limit.
  std::optional<std::uint16_t> shards{};      ///< 1. More gives up order for throughput.
  // Limits hold across the cluster, and need a queue on one shard. 0, the default, is no limit.
  std::optional<std::uint32_t> concurrency{};  ///< Of running jobs.
  std::optional<Rate> rate{};
  std::optional<std::uint32_t> tenant_concurrency{};  ///< For each tenant by itself.
  std::optional<Rate> tenant_rate{};
  /// A ready job gains one priority in this time. 0, the default, is never.
  std::optional<Duration> priority_aging{};
  std::optional<Duration> dedup_window{};  ///< 10 min.
  /// Gets a copy of each job that dies. An empty name, the default, is none.
  std::optional<std::string> dead_letter_queue{};
  std::optional<Duration> lease{};  ///< 300 s, for workers that name none. A `Node`'s pools do.
  /// Makes its keys durable actors, for good, as to host it or to tell one does.
  bool actors = false;
};

/// One tenant's own, in place of its queue's `tenant_concurrency` and `tenant_rate`. Whatever is
/// unset follows those, and 0 is no limit.
struct TenantLimits {
  std::optional<std::uint32_t> concurrency{};
  std::optional<Rate> rate{};
};

struct TenantInfo {
  std::string name;
  TenantLimits limits;
  std::uint32_t running = 0;
  std::uint64_t ready = 0;  ///< Not counting those behind a key.
};

/// What a paused queue does not do.
enum class Pause {
  out,  ///< Give jobs to workers. Those that are running go on.
  in,   ///< Take new jobs.
  all,
};

/// How many of a queue's jobs have each status.
struct QueueCounts {
  std::uint64_t scheduled = 0;
  std::uint64_t ready = 0;
  std::uint64_t running = 0;
  std::uint64_t waiting = 0;
  std::uint64_t succeeded = 0;
  std::uint64_t dead = 0;
  std::uint64_t cancelled = 0;
  std::uint64_t expired = 0;

  [[nodiscard]] std::uint64_t unfinished() const { return scheduled + ready + running + waiting; }
  bool operator==(const QueueCounts&) const = default;
};

/// Which of a queue's jobs to list, redrive or cancel. A job must meet all that is set.
struct JobFilter {
  std::optional<Status> status{};
  std::optional<std::uint64_t> limit{};
  bool payloads = true;  ///< Whether to read bodies and results.
  std::optional<std::string> tenant{};
  std::optional<std::string> key{};
  std::optional<std::string> error{};  ///< Is somewhere in the job's error.
  std::optional<std::chrono::system_clock::time_point> finished_from{};
  std::optional<std::chrono::system_clock::time_point> finished_before{};
  std::optional<std::string> name{};
  std::optional<std::string> worker{};  ///< Of its latest attempt.
};

}  // namespace muster
