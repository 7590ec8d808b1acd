#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <mutex>

namespace muster::cli {

/// Replaces the children one at a time, each at the end of a job. While a new one cannot start, no
/// further one goes, so that a bad deploy costs one slot. Thread-safe.
class Rollout {
 public:
  /// Outdates every child that has begun to start.
  void begin() {
    const std::lock_guard lock{mutex_};
    ++generation_;
  }

  /// Returns the generation of a child that begins to start.
  [[nodiscard]] std::uint64_t note_starting() {
    const std::lock_guard lock{mutex_};
    ++changing_;
    return generation_;
  }

  /// Whether a child of that generation is to go now.
  [[nodiscard]] bool take_turn(std::uint64_t generation) {
    const std::lock_guard lock{mutex_};
    if (generation == generation_ || changing_ > 0 || RealClock::now() < held_until_) return false;
    ++changing_;
    return true;
  }

  /// A child that was starting is ready.
  void note_ready() { end_change(RealClock::time_point{}); }
  /// One that was starting, or had its turn, has ended.
  void note_gap() { end_change(RealClock::now() + time_to_restart); }

 private:
  using RealClock = std::chrono::steady_clock;
  /// More than a slot's longest backoff. A pool that has shrunk meanwhile starts no successor.
  static constexpr std::chrono::seconds time_to_restart{10};

  void end_change(RealClock::time_point hold_until) {
    const std::lock_guard lock{mutex_};
    --changing_;
    held_until_ = hold_until;
  }

  std::mutex mutex_;
  std::uint64_t generation_ = 0;
  std::size_t changing_ = 0;
  RealClock::time_point held_until_;
};

}  // namespace muster::cli
