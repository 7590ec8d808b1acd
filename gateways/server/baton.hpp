#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace muster::gateway {

/// The right to run an event loop, which one of two threads has. The first holds it from the start.
///
/// Its holder may put it down to do something that is mostly quick and may block. That wakes nobody
/// while it happens often. The other thread only looks now and then, and takes the baton if it has
/// lain there since the last look: so after one to two times `patience`.
class Baton {
 public:
  explicit Baton(std::chrono::milliseconds patience) : patience_(patience) {}

  /// Whether the other thread stands by. If not, the baton must not be put down.
  [[nodiscard]] bool is_watched() const;
  void put_down();
  /// The other thread's wait ends too.
  void end();

  // These return true once the caller holds it, and false if it has ended.

  /// For the thread that has put it down. If the other has taken it, this one stands by.
  bool pick_up();
  bool stand_by();

 private:
  bool stand_by(std::unique_lock<std::mutex>& lock);

  std::chrono::milliseconds patience_;
  mutable std::mutex mutex_;
  std::condition_variable bell_;
  std::uint64_t put_downs_ = 0;
  bool down_ = false;
  bool watched_ = false;
  bool looking_ = false;  ///< Otherwise the one who stands by sleeps until it is next put down.
  bool ended_ = false;
};

}  // namespace muster::gateway
