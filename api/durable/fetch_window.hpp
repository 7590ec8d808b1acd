#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include "api/durable/leased_run.hpp"

namespace muster::detail::durable {

/// How much a host asks for. Quick handlers need large batches, and slow ones must leave to other
/// hosts what they cannot soon run.
class FetchWindow {
 public:
  explicit FetchWindow(std::size_t threads) : threads_(threads) {}

  /// How many runs to have in hand: one for each thread, or what those get through in `horizon`.
  [[nodiscard]] std::size_t runs() const {
    const auto each = static_cast<std::size_t>(horizon / std::max(average_, quickest));
    return std::clamp(threads_ * each, threads_, std::max(threads_, most_runs));
  }
  [[nodiscard]] std::uint32_t run_length() const { return static_cast<std::uint32_t>(length_); }

  void learn(const LeasedRun::Summary& run) {
    if (run.handled == 0) return;
    average_ += (run.took - average_) / 8;
    // The previews that were not reached were fetched in vain.
    if (run.handled < run.granted) length_ = std::max({length_ / 2, run.handled, std::size_t{2}});
    if (run.handled == run.granted) length_ = std::clamp(2 * run.handled, length_, longest_length);
  }

  /// A run has waited too long for a thread.
  void shrink() { average_ = std::max(average_, horizon); }

 private:
  using Time = LeasedRun::RealClock::duration;

  static constexpr Time horizon = std::chrono::milliseconds{50};
  static constexpr Time quickest = std::chrono::microseconds{100};
  static constexpr std::size_t most_runs = 1'024;
  static constexpr std::size_t longest_length = 512;

  std::size_t threads_;
  Time average_ = horizon;
  std::size_t length_ = 32;
};

}  // namespace muster::detail::durable
