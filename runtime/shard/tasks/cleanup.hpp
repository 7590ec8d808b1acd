#pragma once

// The work on a task that grows with its size: starting its undos, cancelling and unwinding its
// children, and forgetting its steps and streams. An entry does what its budget allows, and a timer
// has the next entry go on with what is left.

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

/// `task` dangles afterwards if it is an orphan.
void run_cleanup(Turn& turn, Task& task);

}  // namespace muster::runtime
