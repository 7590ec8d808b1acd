#pragma once

// The work on a task that grows with its size: starting its undos, cancelling its children, and
// forgetting its steps. An entry does what its budget allows, and a timer brings the next entry
// back to the rest.

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

/// `task` dangles afterwards if it is an orphan.
void do_chores(Turn& turn, Task& task);

}  // namespace muster::runtime
