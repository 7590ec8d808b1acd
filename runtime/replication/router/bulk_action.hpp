#pragma once

#include "runtime/model/operation.hpp"
#include "runtime/replication/router/queue_parts.hpp"

namespace muster::runtime {

/// Scans a queue a slice at a time, and acts on each slice. It takes no more jobs than there were
/// when it began, or it could chase jobs that come, or die, as fast as it deals with them.
void act_on_jobs(QueueParts& parts, ActOnJobs request, FeatureLevel level, Answer answer);

}  // namespace muster::runtime
