#pragma once

#include <atomic>

#include "actors/clock.hpp"

namespace muster::actors {

/// A clock for tests, which stands still between jumps. Thread-safe.
class SteppedClock : public Clock {
 public:
  /// Of all jumps together. It is well short of a test's leases, and of the range of the clocks.
  static constexpr runtime::Millis longest = runtime::max_duration / 2;

  [[nodiscard]] runtime::Instant now() const override { return start_ + passed(); }
  [[nodiscard]] runtime::WallTime wall() const override { return wall_start_ + passed(); }

  [[nodiscard]] runtime::Millis passed() const { return runtime::Millis{passed_.load()}; }
  [[nodiscard]] bool can_advance(runtime::Millis by) const {
    return by >= runtime::Millis{0} && by <= longest - passed();
  }
  void advance(runtime::Millis by) { passed_ += by.count(); }

 private:
  const runtime::Instant start_ = Clock::now();
  const runtime::WallTime wall_start_ = Clock::wall();
  std::atomic<runtime::Millis::rep> passed_ = 0;
};

}  // namespace muster::actors
