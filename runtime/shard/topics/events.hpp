#pragma once

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

/// Tells the queue's `events_topic`, which must be set, of the status that a job has entered.
void publish_event(Turn& turn, const Queue& queue, const Job& job);

}  // namespace muster::runtime
