#pragma once

// What holds for every job from its arrival to its removal: outcomes, leases, timers, dead letters,
// and the ties between a task and its children and undos.

#include "tests/runtime/simulation/rules/chronicle.hpp"

namespace muster::simulation {

/// After each entry.
void check_lives(World& world, const Chronicle& chronicle, const Chapter& chapter);
/// Once every job has finished and no letter is on its way.
void audit_lives(World& world, const Chronicle& chronicle);

}  // namespace muster::simulation
