#include "gateways/server/loop_watchdog.hpp"

#include <utility>

namespace muster::gateway {

bool LoopWatchdog::is_standing_by() const {
  const std::lock_guard lock{mutex_};
  return standing_by_;
}

void LoopWatchdog::leave_loop() {
  std::unique_lock lock{mutex_};
  vacant_ = true;
  ++departures_;
  if (std::exchange(looking_, true)) return;
  lock.unlock();
  changed_.notify_one();
}

void LoopWatchdog::end() {
  const std::lock_guard lock{mutex_};
  ended_ = true;
  changed_.notify_one();
}

bool LoopWatchdog::return_to_loop() {
  std::unique_lock lock{mutex_};
  return std::exchange(vacant_, false) || stand_by(lock);
}

bool LoopWatchdog::stand_by() {
  std::unique_lock lock{mutex_};
  return stand_by(lock);
}

bool LoopWatchdog::stand_by(std::unique_lock<std::mutex>& lock) {
  for (standing_by_ = true;;) {
    changed_.wait(lock, [this] { return looking_ || ended_; });
    const std::uint64_t seen = departures_;
    if (changed_.wait_for(lock, patience_, [this] { return ended_; })) return false;
    if (departures_ != seen) continue;
    looking_ = false;
    if (std::exchange(vacant_, false)) break;
  }
  standing_by_ = false;
  return true;
}

}  // namespace muster::gateway
