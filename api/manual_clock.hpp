#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "actors/stepped_clock.hpp"
#include "api/tasks/step_link.hpp"
#include "muster/job.hpp"

namespace muster::detail {

/// The clock of a `TestNode`. Thread-safe.
///
/// It follows the handlers' exchanges. A task that sleeps beside a running action is not
/// suspended, so no shard has a timer for it, and only its exchanges show when it is due.
class ManualClock : public actors::SteppedClock {
 public:
  /// Takes note of a task's request. If it waits beside an action, `reply` has it ask again soon.
  void observe(const actors::Attempt& attempt, const StepRequest& request, runtime::Reply& reply);
  /// Grows whenever a task records something or is given an answer.
  [[nodiscard]] std::uint64_t answers() const { return answers_; }
  /// Until the first timer of a task that waits beside an action, if there is one still to come.
  [[nodiscard]] std::optional<Duration> next_due() const;
  [[nodiscard]] bool has_waits_beside_actions() const;

  /// The handlers of these jobs, which are all that run, do not seem to end by themselves.
  void set_stuck(std::set<std::string> jobs);
  [[nodiscard]] std::set<std::string> stuck() const;

  /// How many slots were still busy when `TestNode` last found no job running.
  std::atomic<std::uint32_t> lingering_slots = 0;

 private:
  std::atomic<std::uint64_t> answers_ = 0;

  mutable std::mutex mutex_;
  /// By job, as a value of `passed`. Unset for waits without a timer.
  std::map<std::string, std::optional<Duration>> due_;
  std::set<std::string> stuck_;
};

}  // namespace muster::detail
