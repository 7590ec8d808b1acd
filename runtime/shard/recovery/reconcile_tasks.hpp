#pragma once

#include <span>

#include "runtime/shard/state.hpp"

namespace muster::runtime {

/// The part of `reconcile` that frees the tasks which wait for a letter that is lost. The shards
/// must agree by now on which letters have arrived.
void reconcile_tasks(std::span<State* const> shards);

}  // namespace muster::runtime
