#pragma once

#include <deque>
#include <memory>
#include <mutex>

#include "cli/keep/kept_child.hpp"

namespace muster::cli {

/// Makes the children of a pool. It starts the first ones side by side, since a pool starts its
/// slots in turn, and a program may take seconds to load. Thread-safe.
class Nursery {
 public:
  explicit Nursery(std::shared_ptr<KeepSettings> settings) : settings_(std::move(settings)) {}

  /// Blocks until they are ready, or the worker drains. Throws as `KeptChild` does.
  void start(std::size_t children) {
    const std::lock_guard lock{mutex_};
    while (ready_.size() < children) ready_.push_back(std::make_unique<KeptChild>(settings_));
    for (const auto& child : ready_) child->await_ready();
  }

  [[nodiscard]] std::unique_ptr<KeptChild> take() {
    std::unique_lock lock{mutex_};
    std::unique_ptr<KeptChild> child;
    if (!ready_.empty()) {
      child = std::move(ready_.front());
      ready_.pop_front();
    }
    lock.unlock();
    if (!child) child = std::make_unique<KeptChild>(settings_);
    child->await_ready();
    return child;
  }

 private:
  const std::shared_ptr<KeepSettings> settings_;
  std::mutex mutex_;
  std::deque<std::unique_ptr<KeptChild>> ready_;
};

}  // namespace muster::cli
