#pragma once

#include <vector>

#include "runtime/model/cluster/effect.hpp"
#include "runtime/model/cluster/entry.hpp"
#include "runtime/shard/state.hpp"

namespace muster::runtime {

/// The state machine: fires the timers that are due, then runs the entry's commands. Their replies
/// are left in their sessions.
///
/// The result depends on the state and the entry alone, so that replicas stay identical. No entry
/// makes it throw: a command that breaks a rule gets an error as its reply, and changes nothing.
std::vector<Effect> apply(State& state, const Entry& entry);

}  // namespace muster::runtime
