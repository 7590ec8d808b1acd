#pragma once

// A task's record, as workers and readers get it.

#include "runtime/shard/tasks/step_rows.hpp"

namespace muster::runtime {

enum class Values : std::uint8_t { none, small, whole };

StepEntry entry_of(State& state, const Task& task, const StepRecord& record, Values values);

/// As much of a record as goes into a grant.
RecordPage first_page(State& state, const Task& task);

Reply read_record(State& state, const ReadRecord& read);
Reply show_step(State& state, const ShowStep& show);

}  // namespace muster::runtime
