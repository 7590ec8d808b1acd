#pragma once

#include <span>

#include "runtime/shard/state.hpp"

namespace muster::runtime {

/// The part of `mend` that frees the tasks which wait for a letter that is lost. The shards must
/// agree by now on which letters have arrived.
void mend_tasks(std::span<State* const> shards);

}  // namespace muster::runtime
