#pragma once

// A task's children. Parent and child know each other only through letters, wherever they are. The
// parent keeps each outcome, so a join does not depend on how long the child is retained.

#include <string>

#include "runtime/shard/tasks/steps.hpp"

namespace muster::runtime {

Reply run_step(StepCall& call, Spawn&& spawn);
Reply run_step(StepCall& call, Join&& join);

/// A child of the task has finished, or has been deleted.
void record_ending(Turn& turn, Task& task, StepNumber step, Ending ending, bool has_descendants);

/// Has all the children so far cancelled by the next `run_cleanup`.
void cancel_children(Task& task, std::string reason);
/// Tells the child at that place in the order of spawning to stop, unless it has.
void cancel_child(Turn& turn, const Task& task, std::uint32_t place);

/// The task's latest child is about to be forgotten.
void forget_child(Turn& turn, Task& task, const ChildStep& child);

std::string describe_join(State& state, const Task& task, const Wait& wait);

}  // namespace muster::runtime
