#pragma once

// Recording a task's steps, and answering them again. Every row is found by its key, so a task of a
// million steps takes no longer for each than one of three.

#include <string>
#include <string_view>

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

Reply apply(Turn& turn, Step&& step);
Reply apply(Turn& turn, Signal&& signal);
Reply recorded_value(State& state, const GetStep& get);

/// Of `State::steps`.
std::string step_key(JobNumber task, StepNumber step);

// Of `State::step_numbers`: by name, and for children by their place in an order.
enum class Names : char { steps = 'n', undos = 'u' };
enum class Order : char { spawned = 's', ended = 'e' };
std::string step_key(JobNumber task, Names names, std::string_view name);
std::string step_key(JobNumber task, Order order, std::uint32_t place);

/// What a waiting job waits for, in words for people.
std::string describe_wait(State& state, const Job& job);

/// One step of a running job.
struct StepCall {
  Turn& turn;
  Job& job;
  std::string& name;
  StepRecord* record;  ///< Null the first time. Otherwise it is of the right kind.

  /// Makes the row, if the job has none yet.
  [[nodiscard]] Task& task() const;
  /// Adds the step's record, and returns its number.
  StepNumber add(decltype(StepRecord::what) what);
  /// Ends the lease, and gives the reply that says so.
  [[nodiscard]] Error suspend(Wait wait, std::optional<ElapsedTime> due = {}) const;
};

}  // namespace muster::runtime
