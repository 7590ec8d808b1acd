#pragma once

// Deleting a queue. Its settings go at once, and a timer removes the rest a slice at a time.
// Meanwhile it gives out no job and refuses new ones. One that cannot be refused is deleted too.
//
// Routers remember a queue's width, and that it is one of actors. So those two settings stay.

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

Reply apply(Turn& turn, DropQueue&& drop);
/// For each part, once it has its new settings.
void start_deletion(Turn& turn, Queue& queue);
/// Returns how much of `budget` it has used.
std::uint32_t continue_deletion(Turn& turn, Queue& queue, std::uint32_t budget);

Error being_deleted_error(const Queue& queue);

}  // namespace muster::runtime
