#include "supervisors/policy/backoff.hpp"

#include <algorithm>

namespace muster::supervisors {

std::optional<Duration> BackoffCounter::next_delay(double random) {
  if (settings_.max_restarts && in_a_row_ >= *settings_.max_restarts) return std::nullopt;
  auto doublings = in_a_row_++ - settings_.prompt_restarts;
  if (doublings < 0) return Duration::zero();

  Duration delay = settings_.min;
  for (; doublings > 0 && delay < settings_.max; --doublings) delay *= 2;
  delay = std::min(delay, settings_.max);
  // Jitter comes after the cap, or children that have all reached it would restart in step.
  return delay + std::chrono::round<Duration>(delay * (random * settings_.random_factor));
}

void BackoffCounter::stayed_up(Duration uptime) {
  if (uptime >= settings_.reset_after.value_or((settings_.min + settings_.max) / 2)) in_a_row_ = 0;
}

}  // namespace muster::supervisors
