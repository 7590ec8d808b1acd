#pragma once

// A task's children. Parent and child know each other only through letters, wherever they are. The
// parent keeps each outcome, so a join does not depend on how long the child is retained.

#include <string>

#include "runtime/shard/tasks/step_rows.hpp"

namespace muster::runtime {

Reply run_step(StepCall& call, Spawn&& spawn);
Reply run_step(StepCall& call, Join&& join);

bool can_join(const Task& task, bool any);
/// When a join that can be answered came to be so.
ElapsedTime joinable_since(State& state, const Task& task, bool any);
/// Gives a new join the children that have ended.
void record_join(StepCall& call);
/// Takes the first to have ended of those that no join has. There must be one.
const StepRecord& take_ended_child(State& state, Task& task);
/// Gives back those from `begin` on in the order of ending, as their join is forgotten.
void unjoin(Task& task, std::uint32_t begin, bool as_spawned);

/// Of a join or a map. It stops once it has `most_bytes`.
Joined joined_page(State& state, const Task& task, const StepRecord& record, const Join& join,
                   std::size_t most_bytes);

/// A child of the task has finished, or has been deleted.
void record_ending(Turn& turn, Task& task, StepNumber step, Ending ending, bool has_descendants);

/// Has all the children so far cancelled by the next `run_cleanup`.
void cancel_children(Task& task, std::string reason);
/// Tells the child at that place in the order of spawning to stop, unless it has.
void cancel_child(Turn& turn, const Task& task, std::uint32_t place);

/// The task's latest child is about to be forgotten.
void forget_child(Turn& turn, Task& task, const ChildStep& child);

/// Tells a child that is being forgotten what it needs to know.
void let_go_of_child(Turn& turn, const Task& task, const JobId& child, bool may_run, bool undoable);

// In words for people.
std::string describe_join(State& state, const Task& task, bool any);
std::string cause_of_child(std::string_view name, const JobId& parent);
std::string reason_of_sibling(std::string_view sibling, Status status);

}  // namespace muster::runtime
