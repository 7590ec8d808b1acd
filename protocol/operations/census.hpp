#pragma once

// Operations that rank and chart queues, from the node's census.

#include "protocol/spec.hpp"

namespace muster::protocol {

inline constexpr std::uint32_t most_ranked_queues = 1'000;  ///< In one reply.

/// What is charted, of one queue or of several.
struct Vitals {
  std::uint64_t ready = 0;
  std::uint64_t running = 0;
  std::uint64_t in_per_minute = 0;
  std::uint64_t out_per_minute = 0;
  runtime::Millis oldest_ready{0};

  Vitals& operator+=(const Vitals& other);
  bool operator==(const Vitals&) const = default;
};

/// How the jobs of one queue, or of several, have fared lately. A time is unset if none was seen.
struct Performance {
  std::optional<runtime::Millis> wait_p50;
  std::optional<runtime::Millis> wait_p95;
  std::optional<runtime::Millis> run_p50;
  std::optional<runtime::Millis> run_p95;
  std::uint64_t successes = 0;
  std::uint64_t failures = 0;  ///< Of attempts.
};

Performance performance_of(const runtime::Timings& timings);

struct RankQueues {
  std::string name_part;
  std::optional<std::string> figure;  ///< To sort by. Unset means by name.
  bool reversed = false;
  std::uint64_t skip = 0;
  std::optional<std::uint32_t> count = 50;
  std::optional<runtime::Millis> max_age = std::chrono::seconds{2};  ///< Of the reading.
};

struct RankedQueue {
  std::string name;
  runtime::Pause pause;
  std::uint64_t blocked = 0;
  std::uint64_t jobs_in = 0;
  std::uint64_t jobs_out = 0;
  runtime::StatusCounts counts;
  Vitals vitals;
  std::vector<std::uint64_t> trend;     ///< Of its ready jobs, up to now.
  std::optional<std::uint64_t> actors;  ///< Set for an actors' queue.
  Performance lately;
  std::uint64_t workers = 0;  ///< That have checked in for it, and are not draining.
  std::uint64_t slots = 0;    ///< Of those.
  runtime::Timings timings;   ///< For the metrics. They are not on the wire.
};

/// Its figures are those of all queues that match.
struct Ranking {
  std::uint64_t matching = 0;
  bool complete = true;  ///< The reading has left out none for their number.
  runtime::StatusCounts counts;
  Vitals vitals;
  std::uint64_t blocked = 0;
  runtime::Millis later_oldest_ready{0};  ///< Of the queues that rank below those listed.
  std::vector<RankedQueue> queues;
  Performance lately;
};

struct ChartQueues {
  std::optional<std::string> queue;  ///< Unset means all together.
};

struct TrendPoint {
  runtime::WallTime at;
  Vitals vitals;
};

extern const Spec<RankQueues, Ranking> rank_queues;
extern const Spec<ChartQueues, std::vector<TrendPoint>> get_trend;

}  // namespace muster::protocol
