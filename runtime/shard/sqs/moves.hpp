#pragma once

// Moving messages from a declared queue to another. An id names its job's shard, so a move is a
// letter that makes a new job, and the old one is cancelled.
//
// A dead letter is cancelled in the entry that sends it. A move task only *offers* its jobs, since
// their destination may have been deleted. They wait, in their places, for its answer.

#include <cstdint>
#include <optional>

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

/// What a job of another queue takes over from this one, but for its body.
NewJob copy_of(const Job& job, const std::string& queue);

/// For a job that is about to die. Returns false, and does nothing, unless it is one that moves.
bool move_to_dead_letters(Turn& turn, Job& job);

Reply apply(Turn& turn, Queue& queue, const StartMove& start);
Reply apply(Turn& turn, Queue& queue, const CancelMove& cancel);

/// When the queue's move task takes its next step, if one runs.
std::optional<ElapsedTime> next_move(const Queue& queue);
/// Takes that step if it is due. Returns how many jobs it has moved.
std::uint32_t run_move(Turn& turn, Queue& queue);

void apply_letter(Turn& turn, OfferAnswered&& answer);
/// For a cluster that has lost letters. The jobs that wait for an answer are ready again.
void withdraw_offers(Turn& turn, Queue& queue);

}  // namespace muster::runtime
