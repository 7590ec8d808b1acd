#pragma once

// An actor's timers. One that is due becomes a message. It keeps its name until that has ended, so
// that an earlier message in the mailbox can still cancel or replace it.

#include <optional>
#include <string>
#include <vector>

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

/// Refuses a change that would leave too many. `actor` may be null.
std::optional<Error> check_timers(const Actor* actor, const ActorChange& change);

void change_timers(Turn& turn, Actor& actor, const std::vector<std::string>& cancelled,
                   std::vector<ActorChange::Timer>&& set);

/// While its queue's input is paused, it is put off instead.
void fire_actor_timer(Turn& turn, std::uint64_t number);
/// When that pause ends, has `resume_next_timer` called until those have all fired, in order.
void resume_timers(Turn& turn, Queue& queue);
void resume_next_timer(Turn& turn, Queue& queue);

/// For life_cycle.cpp, as a timer's message ceases to be unfinished.
void end_timer_message(Turn& turn, Job& message);

}  // namespace muster::runtime
