#pragma once

#include <optional>

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

/// Fires the timers that are due, up to a slice of each kind, so that a million of one kind hold up
/// neither the others nor the clients.
void fire_timers(Turn& turn);

/// How long after `since` the next timer is due. It may be negative.
std::optional<Micros> next_timer(State& state, const LogTime& since);

/// Whether a step of the wall clock could make a timer due.
bool follows_wall_clock(State& state);

/// Whether something waits for its retention to pass.
bool retains_anything(State& state);

}  // namespace muster::runtime
