#include "gateways/server/baton.hpp"

#include <utility>

namespace muster::gateway {

bool Baton::is_watched() const {
  const std::lock_guard lock{mutex_};
  return watched_;
}

void Baton::put_down() {
  std::unique_lock lock{mutex_};
  down_ = true;
  ++put_downs_;
  if (std::exchange(looking_, true)) return;
  lock.unlock();
  bell_.notify_one();
}

void Baton::end() {
  const std::lock_guard lock{mutex_};
  ended_ = true;
  bell_.notify_one();
}

bool Baton::pick_up() {
  std::unique_lock lock{mutex_};
  return std::exchange(down_, false) || stand_by(lock);
}

bool Baton::stand_by() {
  std::unique_lock lock{mutex_};
  return stand_by(lock);
}

bool Baton::stand_by(std::unique_lock<std::mutex>& lock) {
  for (watched_ = true;;) {
    bell_.wait(lock, [this] { return looking_ || ended_; });
    const std::uint64_t seen = put_downs_;
    if (bell_.wait_for(lock, patience_, [this] { return ended_; })) return false;
    if (put_downs_ != seen) continue;
    looking_ = false;
    if (std::exchange(down_, false)) break;
  }
  watched_ = false;
  return true;
}

}  // namespace muster::gateway
