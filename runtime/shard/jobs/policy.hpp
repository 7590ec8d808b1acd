#pragma once

// What holds for a job: its own options, else its queue's settings, else the defaults. They are
// looked up at each use, so a queue's new settings reach the jobs that it already has.

#include <algorithm>

#include "runtime/model/random.hpp"
#include "runtime/shard/records.hpp"

namespace muster::runtime {

/// Zero for a job that runs at most once.
inline Millis lease_of(const Job& job, const Queue& queue) {
  using std::chrono::seconds;
  if (job.options.lease) return *job.options.lease;
  if (queue.settings.lease) return *queue.settings.lease;
  if (!job.options.ttl) return defaults::lease;
  // As in Disque, a short-lived job gets time for several deliveries.
  return std::clamp<Millis>(std::chrono::floor<seconds>(*job.options.ttl / 10), seconds{1},
                            defaults::lease);
}

/// The default is at least the lease, so that it never cuts short a long one that was asked for.
inline Millis max_run_of(const Job& job, const Queue& queue, Millis lease) {
  return job.options.max_run.value_or(
      queue.settings.max_run.value_or(std::max(defaults::max_run, lease)));
}

inline std::uint32_t attempts_of(const Job& job, const Queue& queue) {
  if (job.at_most_once()) return 1;
  return job.options.attempts.value_or(attempts_of(queue.settings));
}

/// Doubles with each attempt. The jitter, of up to a quarter, only ever lengthens it, so that it
/// stays between the shortest and the longest that were asked for.
inline Millis backoff_of(const JobOptions& options, const Queue& queue, std::uint32_t attempt,
                         Random& random) {
  const auto asked_max = options.backoff_max ? options.backoff_max : queue.settings.backoff_max;
  Millis delay = options.backoff_min.value_or(shortest_backoff_of(queue.settings));
  const Millis longest = asked_max.value_or(std::max(defaults::backoff_max, delay));
  for (std::uint32_t n = 1; n < attempt && Millis{0} < delay && delay < longest; ++n) delay *= 2;
  return std::min(longest, delay + Millis{random.below(delay.count() / 4 + 1)});
}

}  // namespace muster::runtime
