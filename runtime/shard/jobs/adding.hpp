#pragma once

// How jobs arrive: from a client, or as the consequence of a change that is already committed.

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

Reply apply(Turn& turn, Add&& add);

/// A job that `parent` gives rise to, with what it inherits.
FollowUp follow_up_of(const Job& parent, NewJob&& job);

/// Adds it here, or sends it on to its shard. No limit or pause refuses it, but as with any add,
/// nothing is added if another job has its UNIQUE or DEDUP name.
void add_follow_up(Turn& turn, FollowUp&& follow_up);
/// The same for one that need not be held: see actors/spreading.hpp.
void send_follow_up(Turn& turn, FollowUp&& follow_up);
/// The same for one that has come as a letter.
void take_follow_up(Turn& turn, FollowUp&& follow_up);

}  // namespace muster::runtime
