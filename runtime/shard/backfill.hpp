// Level 3 brings two indexes: of live queues, and of jobs by their labels. The rows from before are
// put in them a slice at a time, by a timer. Until that is done, scans go without them.
#pragma once

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

/// As the shard reaches level 3.
void start_backfill(State& state);
void continue_backfill(Turn& turn);

/// Null unless one is under way.
inline const Backfill* find_backfill(State& state) { return state.backfills.find(0); }

inline bool has_whole_indexes(State& state) {
  return state.header.level >= 3 && find_backfill(state) == nullptr;
}

}  // namespace muster::runtime
