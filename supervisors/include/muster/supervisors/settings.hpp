#pragma once

#include <chrono>
#include <optional>

namespace muster::supervisors {

using Duration = std::chrono::milliseconds;

/// A timeout that never passes.
inline constexpr Duration forever = Duration::max();
/// A `shutdown` that kills the child without asking first.
inline constexpr Duration brutal_kill = Duration::zero();

/// Which exits bring a child back: all of them, only crashes, or none.
enum class Restart { permanent, transient, temporary };

/// Who restarts with a child: nobody, all its siblings, or those after it.
enum class Strategy { one_for_one, one_for_all, rest_for_one };

enum class AutoShutdown { never, any_significant, all_significant };

/// The delay before restart n (from 0) is `min(max, min * 2^n) * (1 + r * random_factor)`,
/// with r drawn from [0, 1).
struct Backoff {
  Duration min = std::chrono::milliseconds{100};
  Duration max = std::chrono::seconds{10};
  double random_factor = 0.2;
  /// This many restarts in a row have no delay; n counts from the one after them.
  int prompt_restarts = 0;
  /// A child that stays up this long starts counting afresh. By default `(min + max) / 2`.
  std::optional<Duration> reset_after;
  /// The supervisor gives up rather than make more restarts in a row than this. Without it, a
  /// child whose delay exceeds `period / intensity` is retried for ever.
  std::optional<int> max_restarts;
};

struct ChildSettings {
  Restart restart = Restart::permanent;
  /// How long it has between the request to stop and the kill. By default 5 s, and `forever`
  /// for a supervisor.
  std::optional<Duration> shutdown;
  /// How long it has to react to a kill before the supervisor goes on without it. A supervisor
  /// is never abandoned: it abandons its own children.
  Duration abandon_after = std::chrono::seconds{5};
  /// If set, it must call `ChildContext::ready` within this time; if not, it is ready once
  /// spawned. A supervisor reports by itself, when its children are ready.
  std::optional<Duration> ready_within;
  std::optional<Backoff> backoff;
  /// If false, its restarts do not count towards `intensity`. It then needs a `backoff`.
  bool spends_budget = true;
  /// Whether its end counts for the supervisor's `auto_shutdown`.
  bool significant = false;
};

struct SupervisorSettings {
  /// The supervisor gives up rather than make more than `intensity` restarts within `period`.
  int intensity = 1;
  Duration period = std::chrono::seconds{5};
  AutoShutdown auto_shutdown = AutoShutdown::never;
  /// Asks all children to stop at once, so that their timeouts run together, instead of one by
  /// one in reverse order. A dynamic supervisor always does.
  bool stop_together = false;
  /// It is ready before its children are, and one that cannot start is retried as after a crash,
  /// instead of failing the supervisor's start. Only for `one_for_one`.
  bool ready_at_once = false;
};

/// The window of restarts keeps one timestamp for each, so it has a limit.
inline constexpr int max_intensity = 1'000'000;
/// The longest duration that a setting may have, other than `forever`.
inline constexpr Duration max_duration = std::chrono::hours{24 * 365};

}  // namespace muster::supervisors
