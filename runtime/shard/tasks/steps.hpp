#pragma once

// The commands that record or ask one step each. exchange.hpp does several at once.

#include "runtime/shard/tasks/step_rows.hpp"

namespace muster::runtime {

Reply apply(Turn& turn, Step&& step);
Reply recorded_value(State& state, const GetStep& get);

/// Returns false, and leaves `value` as it is, if the step has one that must stay.
bool record_value(StepCall& call, std::string& value, bool overwrite);

/// Counts a failure of a step that has attempts of its own. Returns the pause before the next, if
/// it has one left.
std::optional<Millis> count_failure(StepCall& call, const FailStep& fail);

/// An error as the job shows it.
std::string error_of_step(std::string_view name, std::string_view error);

}  // namespace muster::runtime
