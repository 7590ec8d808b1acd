#pragma once

// An actor's row, and its state. No job owns them, so nothing that ends or removes jobs touches
// them.

#include <optional>
#include <string>

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

const Actor* find_actor(State& state, const Queue& queue, const std::string& key);
/// Removes the row if it has neither a state nor a timer. `actor` may dangle afterwards.
void tidy_actor(Turn& turn, Actor& actor);
/// For one that has no messages. `actor` dangles afterwards.
void remove_actor(Turn& turn, Actor& actor);

/// Why the finish of this job cannot make that change, if there is a reason.
std::optional<Error> check_change(State& state, const Job& message, const ActorChange& change);
/// For a message that is about to succeed.
void handle_message(Turn& turn, const Job& message, Box<ActorChange>&& change);

/// What the lease of a message brings. It counts towards `Turn::granted_bytes`.
GrantedState state_for(Turn& turn, const Job& message, std::uint64_t keeper);

Reply apply(Turn& turn, ChangeActor&& command);

}  // namespace muster::runtime
