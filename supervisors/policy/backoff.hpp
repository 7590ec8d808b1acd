#pragma once

#include <cstdint>
#include <optional>

#include "muster/supervisors/settings.hpp"

namespace muster::supervisors {

/// Counts one child's restarts in a row, and gives each its delay.
class BackoffCounter {
 public:
  explicit BackoffCounter(const Backoff& settings) : settings_(settings) {}

  /// Counts a restart. Gives nothing if it is one too many. `random` is in [0, 1).
  [[nodiscard]] std::optional<Duration> next_delay(double random);

  /// Tells how long the child's last life lasted. Judging a life at its end needs no timer, so
  /// none can be left over from an earlier life.
  void stayed_up(Duration uptime);

 private:
  Backoff settings_;
  std::int64_t in_a_row_ = 0;
};

}  // namespace muster::supervisors
