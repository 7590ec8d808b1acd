#pragma once

// A task's steps as rows. Every row is found by its key, so a task of a million steps takes no
// longer for each than one of three.

#include <string>
#include <string_view>

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

/// What the keys of all of a task's rows start with.
std::string key_in_task(JobNumber task);
std::string with_place(std::string key, std::uint32_t place);

/// Of `State::steps`.
std::string step_key(JobNumber task, StepNumber step);

// Of `State::step_numbers`: by name, and for children by their place in an order.
enum class Names : char { steps = 'n', undos = 'u', signal_keys = 'g' };
enum class Order : char { spawned = 's', ended = 'e' };
std::string step_key(JobNumber task, Names names, std::string_view name);
std::string step_key(JobNumber task, Order order, std::uint32_t place);

/// Makes the row, if the job has none yet.
Task& open_task(Turn& turn, Job& job);
/// Null if there is none. It may have outlived its job.
Task* task_of(State& state, const JobId& id);

/// The key of the step that has this name, if there is one.
std::optional<std::string> find_step(State& state, const Job& job, std::string_view name,
                                     Names names = Names::steps);

/// The alternatives of `StepRecord::what`.
enum class StepKind : std::uint8_t { value, sleep, await, child, join, undo, first, map };

inline StepKind kind_of(const StepRecord& record) {
  return static_cast<StepKind>(record.what.index());
}

/// CONFLICT, unless a step that is recorded as one kind can be asked for as the other.
std::optional<Error> check_kind(std::string_view name, StepKind recorded, StepKind asked);
/// TOOBIG, unless the job can have that many more steps.
std::optional<Error> check_room_for_steps(State& state, const Job& job, std::size_t more);
/// UNAVAILABLE, if the entry has read too much to read further steps.
std::optional<Error> check_may_read_steps(const Turn& turn);

/// One step of a running job.
struct StepCall {
  Turn& turn;
  Job& job;
  const std::string& name;
  StepRecord* record;  ///< Null the first time. Otherwise it is of the right kind.

  [[nodiscard]] Task& task() const { return open_task(turn, job); }
  /// Adds the step's record, and returns its number.
  StepNumber add(decltype(StepRecord::what) what);
  /// What is recorded, which the first time is `blank`.
  template <class Kind>
  Kind& open(Kind blank = {}) {
    if (record == nullptr) add(std::move(blank));
    return std::get<Kind>(record->what);
  }
  /// The record and the history have a step where it got its answer.
  void mark_answered() const;
  /// Ends the lease, and gives the reply that says so.
  [[nodiscard]] Error suspend(Wait wait, std::optional<ElapsedTime> due = {}) const;
};

/// For a name whose kind has been checked.
StepCall call_step(Turn& turn, Job& job, const std::string& name);

}  // namespace muster::runtime
