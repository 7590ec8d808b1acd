#include "runtime/shard/cron/cron.hpp"

#include <algorithm>

#include "runtime/model/cron/cron_rules.hpp"
#include "runtime/model/cron/timetable.hpp"
#include "runtime/model/text.hpp"
#include "runtime/shard/jobs/adding.hpp"
#include "runtime/shard/jobs/payloads.hpp"
#include "runtime/shard/outbox.hpp"

namespace muster::runtime {
namespace {

constexpr auto due_group = static_cast<std::uint64_t>(Timer::cron_due);
constexpr auto planned_group = static_cast<std::uint64_t>(Timer::cron_planned);

WallTime time_of_key(const IndexKey& key) { return WallTime{Micros{key.order}}; }

/// Puts the latest plan first in its group. It is its own inverse.
WallTime mirrored(WallTime time) { return WallTime{last_time - time}; }

void set_cron_timers(State& state, const ScheduleRecord& record) {
  state.timers.insert(timer_key(Timer::cron_due, record.due, record.number));
  state.timers.insert(timer_key(Timer::cron_planned, mirrored(record.planned.wall), record.number));
}

void clear_cron_timers(State& state, const ScheduleRecord& record) {
  state.timers.erase(timer_key(Timer::cron_due, record.due, record.number));
  state.timers.erase(timer_key(Timer::cron_planned, mirrored(record.planned.wall), record.number));
}

/// Starts the schedule afresh from now, and has the leader look at it at once.
void restart_schedule(Turn& turn, ScheduleRecord& record) {
  record.covered = std::max(record.covered, turn.now.wall);
  record.due = WallTime{};
  record.planned = turn.now;
  record.error.clear();
  set_cron_timers(turn.state, record);
}

Reply change_schedules(Turn& turn, SetSchedule&& set) {
  State& state = turn.state;
  Schedule& schedule = set.schedule;
  const std::uint64_t* known = state.schedule_numbers.find(schedule.name);
  if (known == nullptr && state.header.schedules >= limits::schedules) {
    return Error{ErrorCode::too_big, "the schedule's shard already has " +
                                         std::to_string(limits::schedules) + " schedules"};
  }
  if (turn.low_on_space) return no_space_error();

  const std::uint64_t version = turn.next_number();
  ScheduleRecord& record = known != nullptr ? state.schedules.edit_at(*known)
                                            : state.schedules.insert(version, {.number = version});
  if (known == nullptr) {
    state.schedule_numbers.insert(schedule.name, record.number);
    ++state.header.schedules;
    restart_schedule(turn, record);
  } else if (schedule.expression != record.schedule.expression ||
             schedule.zone != record.schedule.zone) {
    // Otherwise the plan stands: a program that sets its schedules at each start loses no time.
    clear_cron_timers(state, record);
    restart_schedule(turn, record);
  }
  drop_payload(turn, record.body);
  record.version = version;
  record.origin = set.origin;
  record.body_bytes = schedule.job.body.size();
  record.body = store_payload(turn, std::exchange(schedule.job.body, {}));
  record.schedule = std::move(schedule);
  return Done{};
}

Reply change_schedules(Turn& turn, DeleteSchedule&& removal) {
  State& state = turn.state;
  const std::uint64_t* known = state.schedule_numbers.find(removal.name);
  if (known == nullptr) return Count{0};
  const ScheduleRecord& record = state.schedules.at(*known);
  clear_cron_timers(state, record);
  drop_payload(turn, record.body);
  state.schedules.erase(*known);
  state.schedule_numbers.erase(removal.name);
  --state.header.schedules;
  return Count{1};
}

Reply change_schedules(Turn& turn, PauseSchedule&& pause) {
  const std::uint64_t* known = turn.state.schedule_numbers.find(pause.name);
  if (known == nullptr) return Count{0};
  ScheduleRecord& record = turn.state.schedules.edit_at(*known);
  if (*record.paused == pause.paused) return Count{1};
  record.paused = pause.paused;
  record.version = turn.next_number();
  clear_cron_timers(turn.state, record);
  restart_schedule(turn, record);
  return Count{1};
}

Reply change_schedules(Turn& /*turn*/, RunSchedule&& /*run*/) {
  return Error{ErrorCode::invalid, "a schedule is run by a router"};
}

void fire_schedule(Turn& turn, ScheduleRecord& record, WallTime time) {
  const Schedule& schedule = record.schedule;
  FollowUp run{.job = job_of(schedule),
               .origin = record.origin,
               .cause = cause_of(schedule) + " at " + format_time(time),
               .schedule = ScheduleRef{turn.state.shard, record.number}};
  run.job.body = turn.state.read(record.body);
  charge(turn.state, run.job.body.size());
  ++record.tally.fired;
  record.last = time;
  add_follow_up(turn, std::move(run));
}

ScheduleInfo describe_schedule(State& state, const ScheduleRecord& record, std::size_t body_bytes) {
  ScheduleInfo info{.schedule = record.schedule,
                    .body_bytes = record.body_bytes,
                    .last = record.last,
                    .tally = record.tally,
                    .error = record.error,
                    .paused = record.paused};
  info.schedule.job.body = clip(state.read(record.body), body_bytes);
  if (*record.paused) return info;
  // Only the leader answers a query, so this is the time that it will plan.
  if (auto timetable = Timetable::load(record.schedule.expression, record.schedule.zone))
    info.next = timetable->next(record.covered);
  return info;
}

}  // namespace

Reply apply(Turn& turn, CronCommand&& command) {
  return std::visit([&](auto& action) { return change_schedules(turn, std::move(action)); },
                    command.action);
}

void apply(Turn& turn, const CronPlan& plan) {
  State& state = turn.state;
  const ScheduleRecord* seen = state.schedules.find(plan.schedule);
  if (seen == nullptr || seen->version != plan.version) return;
  ScheduleRecord& record = state.schedules.edit_at(plan.schedule);
  clear_cron_timers(state, record);
  record.version = turn.next_number();
  record.covered = plan.covered;
  record.due = plan.due;
  record.planned = turn.now;
  record.error = plan.error;
  record.tally.missed += plan.missed;
  set_cron_timers(state, record);
  for (const WallTime time : plan.times) fire_schedule(turn, record, time);
  apply_inbox(turn);
}

void apply_letter(Turn& turn, Overlapped&& overlapped) {
  ScheduleRecord* record = turn.state.schedules.edit(overlapped.schedule.number);
  if (record == nullptr) return;
  --record->tally.fired;
  ++record->tally.overlapped;
}

std::vector<std::uint64_t> schedules_to_plan(State& state, WallTime now, std::size_t most) {
  std::vector<std::uint64_t> numbers;
  if (state.header.schedules == 0) return numbers;
  const auto take_until = [&](std::uint64_t group, WallTime until) {
    if (time_of_key(state.timers.front(group)) > until) return;
    for (const IndexKey& key : state.timers.read(group, 0, most)) {
      if (time_of_key(key) > until || numbers.size() == most) return;
      if (std::ranges::count(numbers, key.item) == 0) numbers.push_back(key.item);
    }
  };
  take_until(due_group, now);
  take_until(planned_group, mirrored(now) - Micros{1});
  return numbers;
}

std::optional<Micros> next_plan(State& state, WallTime now) {
  if (state.header.schedules == 0) return std::nullopt;
  if (mirrored(time_of_key(state.timers.front(planned_group))) > now) return Micros{0};
  return time_of_key(state.timers.front(due_group)) - now;
}

Reply show_schedule(State& state, const ShowSchedule& show) {
  const std::uint64_t* number = state.schedule_numbers.find(show.name);
  if (number == nullptr) return Nothing{};
  return describe_schedule(state, state.schedules.at(*number), limits::body_bytes);
}

SchedulePage list_schedules(State& state, const ScanSchedules& scan) {
  SchedulePage page;
  if (state.header.schedules == 0) return page;
  std::uint64_t bytes_read = 0;
  state.flush();
  state.schedules.scan(scan.cursor, [&](const ScheduleRecord& record) {
    if (page.schedules.size() == limits::slice || bytes_read >= limits::reply_bytes) {
      page.cursor = record.number;
      return false;
    }
    bytes_read += record.body_bytes;
    page.schedules.push_back(describe_schedule(state, record, limits::listed_body_bytes));
    return true;
  });
  return page;
}

}  // namespace muster::runtime
