#pragma once

// Tasks in a cluster that is below level 3, as it is during an upgrade. Workers speak only in
// exchanges, so the router puts each as the commands for one step. Tasks then run as that level
// has them: each wait ends the lease, and the handler starts from its top.

#include "runtime/model/operation.hpp"
#include "runtime/replication/router/queue_parts.hpp"

namespace muster::runtime {

/// Returns true if it has taken the operation. From others it removes what is only a hint.
bool take_for_early_level(QueueParts& parts, Operation& operation, Answer& answer);

}  // namespace muster::runtime
