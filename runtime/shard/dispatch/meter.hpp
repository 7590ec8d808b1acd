#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/model/queue.hpp"

namespace muster::runtime {

/// The attempts that have started within a rate's period. A token bucket would let twice the rate
/// through in one period. This never exceeds it. To stay small it groups the starts within a 64th
/// of the period, and dates them all by the last. So the rate that is reached may be 1.6% too low.
struct Meter {
  struct Burst {
    ElapsedTime first;
    ElapsedTime last;
    std::uint32_t starts = 0;
  };
  std::vector<Burst> bursts;

  /// How many more may start now.
  [[nodiscard]] std::uint64_t room(Rate rate, ElapsedTime now) const {
    if (rate.count == 0) return UINT64_MAX;
    std::uint64_t used = 0;
    for (const Burst& burst : bursts) used += burst.last + rate.period > now ? burst.starts : 0;
    return used < rate.count ? rate.count - used : 0;
  }

  void forget_old(Rate rate, ElapsedTime now) {
    std::erase_if(bursts, [&](const Burst& burst) { return burst.last + rate.period <= now; });
  }

  void count(Rate rate, ElapsedTime now) {
    if (rate.count == 0) return;
    forget_old(rate, now);
    if (bursts.empty() || now - bursts.back().first > Micros{rate.period} / 64)
      bursts.push_back({.first = now});
    bursts.back().last = now;
    ++bursts.back().starts;
  }

  /// If there is no room, when to look again.
  std::optional<ElapsedTime> full_until(Rate rate, ElapsedTime now) {
    forget_old(rate, now);
    if (room(rate, now) > 0) return std::nullopt;
    return bursts.front().last + rate.period;
  }
};

}  // namespace muster::runtime
