#pragma once

// Schedules, as far as the state machine knows them: it keeps them and applies its leader's plans.
// Their two timers fire nothing. They tell the leader which schedules need a plan.

#include <optional>

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

Reply apply(Turn& turn, CronCommand&& command);
void apply(Turn& turn, const CronPlan& plan);
void apply_letter(Turn& turn, Overlapped&& overlapped);

/// Up to `most` schedules that are due, or were planned at a time that the wall clock has since
/// gone back from.
std::vector<std::uint64_t> schedules_to_plan(State& state, WallTime now, std::size_t most);
/// How long it is until there is one. It may be negative.
std::optional<Micros> next_plan(State& state, WallTime now);

/// It flushes `state`.
Reply show_schedule(State& state, const ShowSchedule& show);
SchedulePage list_schedules(State& state, const ScanSchedules& scan);

}  // namespace muster::runtime
