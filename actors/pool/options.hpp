#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/model/error.hpp"
#include "runtime/model/resources.hpp"
#include "runtime/model/tasks/journal.hpp"
#include "runtime/model/time.hpp"

namespace muster::actors {

/// How often a slot may call its broker, beyond what its lease needs.
struct Pace {
  /// The least time between heartbeats that are sent early to carry progress.
  runtime::Millis progress{250};
  /// The most time between heartbeats, whose answers are how a handler hears of a cancel.
  runtime::Millis heartbeat{500};
  /// The wait after a call has failed. It doubles from the first to the second.
  runtime::Millis retry_min{50};
  runtime::Millis retry_max{2'000};
  /// A pool that scales lets go of the slots that it has not needed for this long.
  runtime::Millis shrink{3'000};
};

struct PoolOptions {
  std::string name;  ///< The pool's id in the supervision tree.
  std::vector<std::string> queues;
  bool match = false;  ///< The queues are globs.
  std::uint32_t concurrency = 1;
  /// If set, the pool grows from `concurrency` up to this many slots while there is a backlog.
  std::optional<std::uint32_t> scale_to;
  /// Together, the jobs that it runs need no more than this.
  runtime::Resources offers;
  /// How long a job stays away from other workers once this process has died or frozen.
  runtime::Millis lease{10'000};
  /// At shutdown, how long running jobs have before they are stopped and handed back.
  runtime::Millis grace{30'000};
  /// An attempt that reports no progress for this long is stopped, and fails.
  std::optional<runtime::Millis> stall_timeout;
  /// How long a handler may ignore its stop token before its slot goes on without it.
  runtime::Millis abandon_after{10'000};
  /// While the pool has left this many threads behind, a slot that loses another stays empty.
  std::uint32_t max_abandoned = 64;
  /// A handler's crash ends this process, and so the attempts of all the others.
  bool shares_crashes = false;
  Pace pace;
  /// Set if its handlers take steps: each grant then brings its task's record.
  std::optional<runtime::WithRecord> with_record;

  [[nodiscard]] std::uint32_t most_slots() const { return scale_to.value_or(concurrency); }
};

/// Each slot has a thread.
inline constexpr std::uint32_t max_concurrency = 1'024;
/// A shorter lease could not be renewed in time.
inline constexpr runtime::Millis min_lease{100};
/// Of `grace` and `abandon_after`.
inline constexpr runtime::Millis longest_stop = std::chrono::hours{24 * 30};

/// The first rule that the options break.
[[nodiscard]] std::optional<runtime::Error> check(const PoolOptions& options);

}  // namespace muster::actors
