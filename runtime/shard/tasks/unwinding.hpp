#pragma once

// How a task that has not succeeded is taken back: first its children, then its own undos.
//
// It goes through its steps, last first, and sends each child an `UnwindChild`. A child does the
// same in its turn, and answers once its undos have run. Only when all have answered do the task's
// own undos start. So a tree is undone from its leaves.

#include <string>

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

/// Whether anything would run if the task were undone.
inline bool can_be_undone(const Task& task) { return !task.undos.empty() || *task.undoable > 0; }

/// Cancels a task's descendants. With `undo`, its undoable children and its undos follow.
/// `run_cleanup` must come next.
void take_back(Turn& turn, Task& task, std::string reason, bool undo);

/// Does what the budget allows. Returns whether there is more that waits for nothing else.
bool continue_unwinding(Turn& turn, Task& task);

/// Makes a job of the last undo that has not ended, if there is one. Past the budget it leaves that
/// to `run_cleanup`, which must therefore follow.
void start_next_undo(Turn& turn, Task& task);

void apply_letter(Turn& turn, UnwindChild&& unwind);
void apply_letter(Turn& turn, ChildUnwound&& unwound);
void apply_letter(Turn& turn, ReleaseChild&& release);

}  // namespace muster::runtime
