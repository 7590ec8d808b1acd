#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <set>

namespace muster::actors {

/// The handler threads that have outlived their workers, each with the time until which it is
/// worth waiting for. Thread-safe.
class Stragglers {
 public:
  using Deadline = std::chrono::steady_clock::time_point;

  void add(Deadline deadline) {
    const std::lock_guard lock{mutex_};
    deadlines_.insert(deadline);
  }

  void remove(Deadline deadline) {
    const std::lock_guard lock{mutex_};
    deadlines_.erase(deadlines_.find(deadline));
    removed_.notify_all();
  }

  [[nodiscard]] std::size_t size() const {
    const std::lock_guard lock{mutex_};
    return deadlines_.size();
  }

  /// Blocks until each has ended or passed its deadline.
  void await() const {
    std::unique_lock lock{mutex_};
    while (!deadlines_.empty()) {
      const Deadline last = *deadlines_.rbegin();
      if (removed_.wait_until(lock, last) == std::cv_status::timeout) return;
    }
  }

 private:
  mutable std::mutex mutex_;
  mutable std::condition_variable removed_;
  std::multiset<Deadline> deadlines_;
};

}  // namespace muster::actors
