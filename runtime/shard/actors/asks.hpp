#pragma once

// An *ask* is a child that is a message to an actor. Its parent keeps its own key while it waits,
// so asks can wait for each other in a cycle, even those of unrelated messages.
//
// Only a new ask that finds its actor busy can close one. It sends a *probe* to the asks of the
// message that is in its way, those do the same, and if the probe comes round, the new ask is dead.
// Two that close a cycle at the same moment may both be.

#include <optional>

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

/// Why `parent` may not have this child now, if there is a reason.
std::optional<Error> check_ask(State& state, const Job& parent, const NewJob& child);

// On the parent's shard.
void note_ask(Turn& turn, const JobId& parent, const JobId& ask);
void forget_ask(Task& parent, const JobId& ask);

/// For an ask that has just joined its mailbox.
void look_for_cycle(Turn& turn, const Job& ask);
void apply_letter(Turn& turn, AskProbe&& probe);

}  // namespace muster::runtime
