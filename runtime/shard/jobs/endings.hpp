#pragma once

// What a job's end sets off: a letter to its parent, the cancelling of its children, its undos, and
// its dead letter. All of it goes by letter, so a chain of endings does not recurse.

#include <string_view>

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

// For life_cycle.cpp.
void after_finishing(Turn& turn, const Queue& queue, Job& job);
void before_removing(Turn& turn, const Job& job);

/// Returns whether the job was unfinished. Its descendants are cancelled either way.
bool cancel_job(Turn& turn, Job& job, std::string_view reason);

void apply_letter(Turn& turn, ChildEnded&& ended);
void apply_letter(Turn& turn, CancelChild&& cancel);

}  // namespace muster::runtime
