#pragma once

// The life of a declared queue. Purging it and moving its jobs take many entries, and one timer,
// the upkeep, has the next entry go on with what is left.

#include <cstdint>

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

Reply apply(Turn& turn, MessageCommand&& command);

/// Ends its terms and its move tasks. Its jobs stay.
void undeclare(Turn& turn, Queue& queue);

/// Returns how much of `budget` it has used.
std::uint32_t keep_up(Turn& turn, Queue& queue, std::uint32_t budget);
/// Sets the timer for that.
void plan_upkeep(Turn& turn, Queue& queue);

}  // namespace muster::runtime
