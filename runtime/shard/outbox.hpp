#pragma once

// How one shard makes something happen on another, exactly once. It waits in the outbox, as a
// numbered letter, until the other shard's receipt is in this shard's log.

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

void post(Turn& turn, ShardId to, Letter letter);

/// As `post`, but a letter to this shard is obeyed at the end of the present command or timer, if
/// the turn's budget lasts.
void send_letter(Turn& turn, ShardId to, Letter letter);
void obey_inbox(Turn& turn);

/// The first letters that wait for a shard, as many as suit one command.
Deliver next_delivery(State& state, ShardId to);

Reply apply(Turn& turn, Deliver&& deliver);
void apply(Turn& turn, const Receipt& receipt);

}  // namespace muster::runtime
