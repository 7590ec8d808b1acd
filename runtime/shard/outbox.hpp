#pragma once

// How one shard makes something happen on another, exactly once. It writes a numbered *letter*,
// which stays in its outbox until the other shard's receipt is in this shard's log.

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

void post(Turn& turn, ShardId to, Letter letter);

/// As `post`, but a letter to this shard is applied at the end of the present command or timer, if
/// the turn's budget lasts.
void send_letter(Turn& turn, ShardId to, Letter letter);
void apply_inbox(Turn& turn);

/// Sends a job, with `body`, to its queue's home. A large body that cannot be used at once is not
/// copied but *enclosed*: the letter shares its blob. Returns how many bytes it has copied.
std::size_t send_job(Turn& turn, FollowUp letter, Payload& body);

/// The first letters that wait for a shard, as many as suit one command.
Deliver next_delivery(State& state, ShardId to);

/// It may stop short. The sender then learns from the count to send them again.
Reply apply(Turn& turn, Deliver&& deliver);
void apply(Turn& turn, const Receipt& receipt);

}  // namespace muster::runtime
