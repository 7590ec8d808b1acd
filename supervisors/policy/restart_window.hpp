#pragma once

#include <chrono>
#include <cstddef>
#include <deque>

#include "muster/supervisors/settings.hpp"

namespace muster::supervisors {

using TimePoint = std::chrono::steady_clock::time_point;

/// A supervisor's restart budget: the attempts of the last `period`, of whichever child.
class RestartWindow {
 public:
  explicit RestartWindow(const SupervisorSettings& settings)
      : intensity_(static_cast<std::size_t>(settings.intensity)), period_(settings.period) {}

  /// Records an attempt, and says whether it may be made. One exactly `period` old still counts.
  [[nodiscard]] bool admit(TimePoint now) {
    while (!attempts_.empty() && now - attempts_.front() > period_) attempts_.pop_front();
    attempts_.push_back(now);
    return attempts_.size() <= intensity_;
  }

 private:
  std::size_t intensity_;
  Duration period_;
  std::deque<TimePoint> attempts_;
};

}  // namespace muster::supervisors
