#pragma once

// A worker's side of a task: the record that comes with a lease, and the exchanges after it.

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

/// For a task that has just been leased. `resumes` is set if its keeper has leased it.
Resumption resume_task(Turn& turn, Job& job, std::optional<Fence> resumes);

Reply apply(Turn& turn, Exchange&& exchange);

/// Gives fresh attempts to the steps whose failure has ended a task that is now redriven.
void pardon_steps(State& state, const Job& job, Task& task);

}  // namespace muster::runtime
