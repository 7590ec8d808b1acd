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
