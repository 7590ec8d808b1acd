#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace muster::gateway {

/// Lets a second thread take over an event loop whose own thread has been away for too long.
///
/// The loop's thread may leave it to do something that is mostly quick and may block, such as a
/// sync. While that happens often, it wakes nobody: the other thread only looks now and then, and
/// takes the loop if it has been vacant since the last look, so after one to two times `patience`.
class LoopWatchdog {
 public:
  explicit LoopWatchdog(std::chrono::milliseconds patience) : patience_(patience) {}

  /// Whether the other thread stands by. If not, the loop must not be left.
  [[nodiscard]] bool is_standing_by() const;
  void leave_loop();
  /// The other thread's wait ends too.
  void end();

  // These return true once the caller has the loop, and false if it has ended.

  /// For the thread that has left it. If the other has taken it, this one stands by.
  bool return_to_loop();
  bool stand_by();

 private:
  bool stand_by(std::unique_lock<std::mutex>& lock);

  std::chrono::milliseconds patience_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::uint64_t departures_ = 0;
  bool vacant_ = false;
  bool standing_by_ = false;
  bool looking_ = false;  ///< Otherwise the other thread sleeps until the loop is next left.
  bool ended_ = false;
};

}  // namespace muster::gateway
