#pragma once

// A task's waits: which of several is answered, and when the task wakes.
//
// A worker lists all that its handler is blocked on, each time. So a wait that has lost a race, or
// that new code no longer reaches, is simply not listed, and uses up nothing. Of those that could
// be answered, the one whose event came first is, however late the worker asks.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/shard/tasks/step_rows.hpp"

namespace muster::runtime {

/// What has come of a list of waits.
struct Outlook {
  std::vector<const StepRecord*> begun;  ///< The sleeps that have no answer yet.
  const StepRecord* answered = nullptr;  ///< For a retry, its step.
  std::optional<ElapsedTime> due;        ///< The first timer of the others,
  const WaitFor* timer = nullptr;        ///< and whose it is.
};

StepKind kind_of(const WaitFor& wait);

/// Refuses one that could never be answered.
std::optional<Error> check_wait(State& state, const Job& job, const WaitFor& wait);

/// Records those that are new, and answers at most one. Their kinds must have been checked.
Outlook settle_waits(Turn& turn, Job& job, std::span<const WaitFor> waits);

/// Ends the lease until one of the waits can be answered, and gives the reply that says so.
Error suspend_for(Turn& turn, Job& job, std::span<const WaitFor> waits, const Outlook& outlook,
                  const Keeper& keeper);

Reply apply(Turn& turn, WakeTask&& wake);

/// Wakes a task if it waits for the child that has just ended, or for the map that has.
void wake_for_child(Turn& turn, const Task& task);
void wake_for_map(Turn& turn, const Task& task, const std::string& name);

/// What a waiting job waits for, in words for people.
std::string describe_wait(State& state, const Job& job);

}  // namespace muster::runtime
