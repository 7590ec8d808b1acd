#pragma once

// How long a queue's jobs have waited and run, and how they have ended. These types are stored as
// declared here: see encoding.hpp before changing a field.

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>

#include "runtime/model/job.hpp"
#include "runtime/model/time.hpp"

namespace muster::runtime {

/// The greatest time in each bucket but the last. Stored counts depend on them.
inline constexpr auto bucket_bounds = [] {
  using namespace std::chrono_literals;
  return std::to_array<Micros>({1ms, 2500us, 5ms, 10ms, 25ms, 50ms, 100ms, 250ms, 500ms, 1s, 2500ms,
                                5s,  10s,    30s, 1min, 150s, 5min, 15min, 30min, 1h,    4h, 24h});
}();

struct Histogram {
  std::array<std::uint64_t, bucket_bounds.size() + 1> buckets{};
  std::uint64_t sum_micros = 0;

  void observe(Micros time);
  [[nodiscard]] std::uint64_t count() const;
  /// As Prometheus estimates it: the times of a bucket are taken to be evenly spread.
  [[nodiscard]] std::optional<Millis> percentile(unsigned percent) const;
  bool operator==(const Histogram&) const = default;
};

inline constexpr std::array outcomes{Status::succeeded, Status::dead, Status::cancelled,
                                     Status::expired};

/// Its counts only grow, until its queue is deleted.
struct Timings {
  Histogram wait;  ///< From being ready to being leased.
  Histogram run;   ///< Of each lease.
  std::array<std::uint64_t, outcomes.size()> finished{};
  std::uint64_t failed_attempts = 0;

  std::uint64_t& operator[](Status outcome) { return finished.at(index_of(outcome)); }
  std::uint64_t operator[](Status outcome) const { return finished.at(index_of(outcome)); }
  Timings& operator+=(const Timings& other);
  /// What has been counted since `earlier`. All of it, if the counts have started again.
  [[nodiscard]] Timings since(const Timings& earlier) const;
  bool operator==(const Timings&) const = default;

 private:
  static std::size_t index_of(Status outcome) {
    return static_cast<std::size_t>(outcome) - static_cast<std::size_t>(outcomes.front());
  }
};

}  // namespace muster::runtime
