#pragma once

// How a leader turns schedules into plans: which times fire, which are missed, and what a step of
// the wall clock means. It keeps nothing, so a new leader goes on from the state alone.

#include <vector>

#include "runtime/model/cron/cron.hpp"
#include "runtime/shard/state.hpp"

namespace muster::runtime {

/// For an entry stamped `now`. It is a bounded slice of the work; the rest stays due.
std::vector<CronPlan> plan_schedules(State& state, const LogTime& now, bool low_on_space);

}  // namespace muster::runtime
