// Queues that are made on the fly are soon drained, but their rows must stay while their finished
// jobs are retained. Such a queue is *dormant* once it has been idle for a while, with no settings
// and no job that is unfinished or dead. All others are *live*, and monitoring lists only those.
#pragma once

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

/// After a change to a queue's jobs or settings.
void note_activity(Turn& turn, Queue& queue);
/// Its timer.
void review_activity(Turn& turn, Queue& queue);
/// Before its row is removed.
void forget_activity(State& state, Queue& queue);

}  // namespace muster::runtime
