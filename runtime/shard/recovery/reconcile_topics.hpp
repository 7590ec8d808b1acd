#pragma once

#include <span>

#include "runtime/shard/state.hpp"

namespace muster::runtime {

/// The part of `reconcile` that makes the shards of each topic agree.
void reconcile_topics(std::span<State* const> shards);

}  // namespace muster::runtime
