#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/model/error.hpp"
#include "runtime/model/job.hpp"
#include "runtime/model/sqs/declaration.hpp"
#include "runtime/model/time.hpp"
#include "runtime/model/timings.hpp"

namespace muster::runtime {

/// No more than `count` attempts start in any stretch of `period`. A count of zero is no limit.
struct Rate {
  std::uint32_t count = 0;
  Millis period{0};

  bool operator==(const Rate&) const = default;
};

/// Such as "100/1s", or "0".
std::string to_string(Rate rate);
/// It also reads "100/s".
std::optional<Rate> parse_rate(std::string_view text);
inline constexpr std::string_view rate_syntax =
    "a count and a duration such as 100/1s, or 0 for no limit";

/// One tenant's own. Whatever is unset follows its queue's setting, and zero is no limit.
struct TenantLimits {
  std::optional<std::uint32_t> concurrency;
  std::optional<Rate> rate;

  bool operator==(const TenantLimits&) const = default;
};

/// A queue's settings. Whatever is unset has its default, or in `Configure` stays as it is.
struct QueueSettings {
  std::optional<Millis> lease;
  std::optional<std::uint32_t> attempts;
  std::optional<Millis> backoff_min;
  std::optional<Millis> backoff_max;
  std::optional<Millis> max_run;
  std::optional<std::uint64_t> max_length;   ///< Of ready jobs. Zero means no limit.
  std::optional<Millis> retention;           ///< Of finished jobs, except dead ones.
  std::optional<ShardId> shards;             ///< How many the queue is spread over.
  std::optional<std::uint32_t> concurrency;  ///< Of running jobs. Zero means no limit.
  std::optional<Rate> rate;
  std::optional<std::uint32_t> tenant_concurrency;  ///< For each tenant by itself.
  std::optional<Rate> tenant_rate;
  std::optional<Millis> priority_aging;  ///< A job gains one priority in this time. Zero is never.
  std::optional<Millis> dedup_window;
  std::optional<std::string> dead_letter_queue;  ///< Gets a copy of each job that dies.
  std::optional<std::string> events_topic;       ///< Gets a record of each change of status.
  /// Its keys are actors, for good. It is spread over all shards if it can be, its width is then
  /// final, and its attempts are few and quick by default.
  Since<3, bool> actors;

  [[nodiscard]] ShardId width() const { return shards.value_or(1); }
  bool operator==(const QueueSettings&) const = default;
};

inline constexpr Millis max_aging = std::chrono::hours{24 * 365};

namespace defaults {
inline constexpr Millis lease = std::chrono::seconds{300};
inline constexpr std::uint32_t attempts = 25;
inline constexpr Millis backoff_min = std::chrono::seconds{1};
inline constexpr Millis backoff_max = std::chrono::hours{1};
inline constexpr Millis max_run = std::chrono::hours{12};
inline constexpr Millis retention = std::chrono::hours{24};
inline constexpr Millis dedup_window = std::chrono::minutes{10};
// Of an actors' queue, where a failing message holds up its mailbox.
inline constexpr std::uint32_t actor_attempts = 5;
inline constexpr Millis actor_backoff_min{100};
inline constexpr std::uint32_t actor_lapses = 10;  ///< They use none of those attempts.
}  // namespace defaults

inline std::uint32_t attempts_of(const QueueSettings& settings) {
  return settings.attempts.value_or(*settings.actors ? defaults::actor_attempts
                                                     : defaults::attempts);
}

inline Millis shortest_backoff_of(const QueueSettings& settings) {
  return settings.backoff_min.value_or(*settings.actors ? defaults::actor_backoff_min
                                                        : defaults::backoff_min);
}

/// Sets the setting of that name, such as "backoff-min", from text. Names ignore case.
[[nodiscard]] std::optional<Error> parse_setting(QueueSettings& settings, std::string_view name,
                                                 std::string_view value);
/// Every setting by name, with defaults filled in, as text that `parse_setting` reads.
std::vector<std::pair<std::string_view, std::string>> describe(const QueueSettings& settings);
/// Copies into `settings` those that `change` sets.
void merge(QueueSettings& settings, const QueueSettings& change);

struct Pause {
  bool in = false;   ///< New jobs are refused, and retries are put off.
  bool out = false;  ///< Fetches see an empty queue.

  bool operator==(const Pause&) const = default;
};

/// A wide queue has a part on its home shard and on each of the next few. The home holds its
/// settings, and sends this to the others whenever they change. As a command: -> Done
struct QueueCopy {
  std::string queue;
  std::uint64_t version = 0;  ///< Copies may overtake each other: a part keeps the greatest.
  QueueSettings settings;
  Pause pause;
  Since<3, std::uint64_t> deletions;  ///< A part that knows of fewer deletes what it has.
};

/// A number of jobs for each status.
struct StatusCounts {
  std::array<std::uint64_t, status_count> jobs{};

  std::uint64_t& operator[](Status status) { return jobs.at(static_cast<std::size_t>(status)); }
  std::uint64_t operator[](Status status) const {
    return jobs.at(static_cast<std::size_t>(status));
  }
  [[nodiscard]] std::uint64_t unfinished() const;
  StatusCounts& operator+=(const StatusCounts& other);
  bool operator==(const StatusCounts&) const = default;
};

struct QueueInfo {
  std::string name;
  StatusCounts counts;
  std::uint64_t jobs_in = 0;   ///< Times that a job became ready.
  std::uint64_t jobs_out = 0;  ///< Times that a job was fetched.
  Millis age{0};
  Millis idle{0};
  Pause pause;
  QueueSettings settings;
  std::uint32_t blocked = 0;  ///< Fetches that wait on the node that was asked.
  Millis oldest_ready{0};     ///< How long the first of its ready jobs has been ready.
  Box<Declaration> declared;
  Since<3, std::uint64_t> named;   ///< How many of its jobs have a NAME.
  Since<3, std::uint64_t> actors;  ///< How many of its keys have a state or a timer.
  Since<3, Timings> timings;
  /// Its row stays for a while, and a wide queue's for good, since routers remember its width.
  Since<3, bool> deleted;

  /// To a client it does not exist.
  [[nodiscard]] bool is_gone() const { return deleted && counts == StatusCounts{} && *actors == 0; }
};

struct TenantInfo {
  std::string name;
  TenantLimits limits;
  std::uint32_t running = 0;
  std::uint64_t ready = 0;  ///< Not counting those behind a key.
};

struct TenantList {
  static constexpr FeatureLevel needs_level = 3;

  std::vector<TenantInfo> tenants;  ///< In the order of their names.
};

/// Why a queue cannot be spread over `wanted` of `shards` shards.
[[nodiscard]] std::optional<Error> check_width(const QueueInfo& queue, ShardId wanted,
                                               ShardId shards);

}  // namespace muster::runtime
