#pragma once

// A map: one step with many children, of which the shard keeps so many running. Each item is a row
// of its own, outside the task's record, so the task wakes once, and replays a map as one step.

#include <string>

#include "runtime/shard/tasks/step_rows.hpp"

namespace muster::runtime {

/// Of `State::map_items`.
std::string map_item_key(JobNumber task, StepNumber map, std::uint32_t index);

Reply run_step(StepCall& call, MapItems&& more);

/// Whether each of its items has ended, or will never start.
inline bool has_ended(const MapStep& map) {
  return map.ended == map.started && (map.started == map.items || map.stop_reason);
}

ChildOutcome outcome_of_item(State& state, const Task& task, const StepRecord& map,
                             std::uint32_t index);

/// A child of the map has finished, or has been deleted.
void record_item_ending(Turn& turn, Task& task, StepRecord& map, std::uint32_t index, Ending ending,
                        bool has_descendants);

/// No further item starts. Those that run are the caller's to cancel.
void stop_map(Task& task, MapStep& map, const std::string& reason);
/// Cancels one more child of the last of `Maps::failing`, which must not be empty.
void cancel_map_child(Turn& turn, Task& task);

/// The map must have an item.
void forget_last_item(Turn& turn, Task& task, MapStep& map);

/// Such as "3 unfinished children".
std::string describe_map(const MapStep& map);

}  // namespace muster::runtime
