#pragma once

#include <chrono>
#include <mutex>
#include <string>
#include <unordered_map>

#include "runtime/model/time.hpp"

namespace muster::detail {

/// The tasks in which a thread of the user's own came with a step after the handler had been
/// unwound. A replay would be just as late, so the next run lingers before it suspends.
/// Thread-safe.
class LateCalls {
 public:
  /// False if it was too late to be worth a slot's time.
  [[nodiscard]] bool note(const std::string& job, runtime::Millis lateness) {
    if (lateness > longest) return false;
    const std::lock_guard lock{mutex_};
    if (lingers_.size() == most_jobs) lingers_.clear();
    lingers_[job] = 2 * lateness + margin;
    return true;
  }

  [[nodiscard]] runtime::Millis linger_for(const std::string& job) const {
    const std::lock_guard lock{mutex_};
    const auto found = lingers_.find(job);
    return found != lingers_.end() ? found->second : runtime::Millis{0};
  }

 private:
  static constexpr std::chrono::minutes longest{1};
  static constexpr runtime::Millis margin{20};
  static constexpr std::size_t most_jobs = 10'000;

  mutable std::mutex mutex_;
  std::unordered_map<std::string, runtime::Millis> lingers_;
};

}  // namespace muster::detail
