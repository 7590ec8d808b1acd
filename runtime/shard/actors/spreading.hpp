#pragma once

// How an actors' queue comes to be on all shards, without a message overtaking another.
//
// A shard that does not know a queue's width sends its letters to the home, which sends them on.
// Once it knows, it sends them straight to their parts, and those could arrive first. So it first
// sends a *sounding* by the old way to each part, and holds its new letters until all have come
// back. That happens once, since the width of an actors' queue is final.

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

/// Makes it an actors' queue. Its home spreads it too, if nothing forbids that.
void make_actors_queue(Turn& turn, Queue& queue);
/// The same on its home, which tells the other parts if it has changed.
void declare_actors(Turn& turn, Queue& queue);

/// For a part that has just learnt that its actors' queue is wide.
void start_detour(Turn& turn, Queue& queue);
void hold_letter(Turn& turn, Queue& queue, FollowUp&& letter);
void apply_letter(Turn& turn, Sounding&& sounding);

/// Sends up to `budget` letters that need no longer be held, and returns how many.
std::uint32_t release_letters(Turn& turn, Queue& queue, std::uint32_t budget);

}  // namespace muster::runtime
