#include "runtime/replication/replica/cron_planner.hpp"

#include <algorithm>

#include "runtime/model/cron/cron_rules.hpp"
#include "runtime/model/cron/timetable.hpp"
#include "runtime/model/limits.hpp"
#include "runtime/shard/cron/cron.hpp"

namespace muster::runtime {
namespace {

/// A time that is late by no more than this, as in an election, has not been missed.
constexpr std::chrono::seconds cron_grace{3};
/// A step of the wall clock up to this is an adjustment, and a greater one a correction.
constexpr std::chrono::minutes small_clock_step{1};
/// Before a schedule that cannot fire is looked at again.
constexpr std::chrono::seconds cron_retry{5};
constexpr std::size_t schedules_per_entry = 256;

class CronPlanner {
 public:
  CronPlanner(const LogTime& now, bool low_on_space) : now_(now), low_on_space_(low_on_space) {}

  [[nodiscard]] bool has_room() const { return work_ < limits::slice; }

  CronPlan plan(const ScheduleRecord& record) {
    CronPlan plan{.schedule = record.number, .version = record.version, .covered = record.covered};
    if (*record.paused) {
      plan.due = last_time;
      return plan;
    }
    auto timetable = Timetable::load(record.schedule.expression, record.schedule.zone);
    if (!timetable || low_on_space_) {
      plan.error = timetable ? no_space_error().message : timetable.error().message;
      plan.due = now_.wall + cron_retry;
      return plan;
    }
    if (record.covered > now_.wall) {
      plan.covered = covered_after_step_back(record, *timetable);
    } else {
      catch_up(record, *timetable, plan);
    }
    plan.due = timetable->next(plan.covered).value_or(last_time);
    return plan;
  }

 private:
  /// Waiting for the clock to pass what has fired means that nothing fires twice. That is worth
  /// it unless the schedule would stand still for long, and for more than one of its times.
  [[nodiscard]] WallTime covered_after_step_back(const ScheduleRecord& record,
                                                 const Timetable& timetable) const {
    const WallTime fired = std::max(now_.wall, record.last.value_or(now_.wall));
    const bool brief = fired - now_.wall <= small_clock_step || timetable.next(now_.wall) >= fired;
    return brief ? fired : now_.wall;
  }

  void catch_up(const ScheduleRecord& record, const Timetable& timetable, CronPlan& plan) {
    const CatchUp rule = record.schedule.catch_up;
    // Times that the clock has jumped over were not missed in an outage: nobody is owed them.
    const Micros step = (now_.wall - record.planned.wall) - (now_.elapsed - record.planned.elapsed);
    const bool replays = rule == CatchUp::all && step <= small_clock_step;
    WallTime from =
        timetable.before_last(replays ? limits::caught_up : 1, record.covered, now_.wall);
    if (rule == CatchUp::none) from = std::max(from, now_.wall - cron_grace - Micros{1});
    plan.missed = timetable.count(record.covered, from);

    // A large body, or a long stretch to count, weighs as much as several jobs.
    const std::uint64_t weight = 1 + record.body_bytes / (limits::budget_bytes / limits::slice);
    const std::uint64_t room = std::max<std::uint64_t>(1, (limits::slice - work_) / weight);
    plan.times = timetable.list(from, room, now_.wall);
    plan.covered = plan.times.size() == room ? plan.times.back() : now_.wall;
    work_ += plan.times.size() * weight +
             std::min<std::uint64_t>(plan.missed, (from - record.covered) / std::chrono::hours{24});
  }

  LogTime now_;
  bool low_on_space_;
  std::uint64_t work_ = 0;
};

}  // namespace

std::vector<CronPlan> plan_schedules(State& state, const LogTime& now, bool low_on_space) {
  std::vector<CronPlan> plans;
  CronPlanner planner{now, low_on_space};
  for (const std::uint64_t number : schedules_to_plan(state, now.wall, schedules_per_entry)) {
    if (!planner.has_room()) break;
    plans.push_back(planner.plan(state.schedules.at(number)));
  }
  return plans;
}

}  // namespace muster::runtime
