#include "runtime/shard/jobs/history.hpp"

#include <algorithm>

#include "runtime/model/limits.hpp"
#include "runtime/model/overloaded.hpp"
#include "runtime/model/text.hpp"
#include "runtime/shard/tasks/step_rows.hpp"

namespace muster::runtime {
namespace {

using EventKind = Event::Kind;

PastEvent event_at(Moment when, EventKind kind, std::uint32_t attempt, std::string_view detail = {},
                   std::string_view name = {}) {
  return {when.order,
          {.at = when.wall,
           .kind = kind,
           .attempt = attempt,
           .name = std::string{name},
           .detail = std::string{clip(detail, limits::detail_bytes)}}};
}

void keep(Job& job, PastEvent event) {
  JobExtras& extras = job.extras.edit();
  extras.past.push_back(std::move(event));
  if (extras.past.size() <= limits::kept_events) return;
  extras.past.erase(extras.past.begin());
  ++extras.omitted;
}

PastEvent start_of(const Job& job) {
  PastEvent start = event_at(job.lease.started, EventKind::started, job.attempt);
  start.event.worker = job.lease.worker;
  return start;
}

PastEvent outcome_of(State& state, const Job& job) {
  const auto kind = static_cast<int>(EventKind::succeeded) + static_cast<int>(job.status) -
                    static_cast<int>(Status::succeeded);
  return event_at({job.position, job.finished}, static_cast<EventKind>(kind), job.attempt,
                  job.status == Status::succeeded ? state.read(job.result) : job.error);
}

void add_events(std::vector<PastEvent>& events, const StepRecord& step) {
  const auto add = [&](EventKind kind, std::string_view detail) {
    events.push_back(event_at(step.when, kind, step.attempt, detail, step.name));
  };
  const auto add_ending = [&](EventKind kind, const std::optional<Ending>& ending) {
    if (!ending) return;
    std::string detail = to_string(ending->job).append(" ").append(name(ending->status));
    if (!ending->text.empty()) detail.append(": ").append(clip(ending->text, limits::detail_bytes));
    events.push_back(event_at(ending->when, kind, 0, detail, step.name));
  };
  const Overloaded describe{
      [&](const ValueStep& value) {
        if (value.value) {
          add(value.checkpoint ? EventKind::checkpoint : EventKind::step, *value.value);
          events.back().event.took = value.took;
        }
        if (value.failure && !value.failure->retry_at) add(EventKind::failed, value.failure->error);
      },
      [&](const SleepStep& sleep) { add(EventKind::sleep, format_duration(sleep.duration)); },
      [&](const AwaitStep& await) {
        if (await.answered) add(EventKind::await, await.payload.value_or("timed out"));
      },
      [&](const FirstStep& race) {
        if (race.state == StepEntry::State::timeout) return add(EventKind::await, "timed out");
        if (race.state == StepEntry::State::open) return;
        add(EventKind::await, (race.winner + ": ").append(clip(race.value, limits::detail_bytes)));
      },
      [&](const MapStep& map) {
        add(map.answered ? EventKind::join : EventKind::spawn,
            counted(map.items, "child", "children"));
      },
      [&](const ChildStep& child) {
        add(EventKind::spawn, to_string(child.id));
        add_ending(EventKind::child_ended, child.ending);
      },
      [&](const JoinStep& join) {
        add(EventKind::join, counted(join.end - join.begin, "child", "children"));
      },
      [&](const UndoStep& undo) {
        add(EventKind::undo, undo.job.queue);
        add_ending(EventKind::undo_ended, undo.ending);
      }};
  std::visit(describe, step.what);
}

}  // namespace

void note(Turn& turn, Job& job, Event::Kind kind, std::string_view detail, std::string_view name) {
  keep(job, event_at(turn.moment(), kind, 0, detail, name));
}

void note_attempt(Turn& turn, Job& job, Event::Kind kind, std::string_view detail,
                  std::string_view name) {
  keep(job, start_of(job));
  job.lease.started = {};
  keep(job, event_at(turn.moment(), kind, job.attempt, detail, name));
}

void note_outcome(Turn& turn, Job& job) { keep(job, outcome_of(turn.state, job)); }

Timeline timeline_of(State& state, const Job& job) {
  std::vector<PastEvent> events{event_at({0, job.created}, EventKind::added, 0, job.extras->cause)};
  const Task* task = state.find_task(job);
  const StepNumber steps = task != nullptr ? task->steps : 0;
  StepNumber first = steps;
  for (const Budget budget{state};
       first > 0 && steps - first < limits::shown_steps && budget.allows(Share::answers);) {
    // Not through the cache, which would keep them.
    const StepRecord step = state.steps.copy_of(step_key(job.id.number, --first));
    add_events(events, charged(state, step));
  }
  if (first > 0 || job.extras->omitted > 0) {
    events.push_back(event_at({0, job.created}, EventKind::omitted, 0,
                              counted(job.extras->omitted, "earlier event", "earlier events") +
                                  " and " + counted(first, "earlier step", "earlier steps")));
  }
  events.insert(events.end(), job.extras->past.begin(), job.extras->past.end());
  if (job.lease.started.order != 0) events.push_back(start_of(job));
  if (is_finished(job.status)) events.push_back(outcome_of(state, job));
  std::stable_sort(events.begin(), events.end(),
                   [](const PastEvent& a, const PastEvent& b) { return a.order < b.order; });
  Timeline timeline;
  for (PastEvent& past : events) timeline.events.push_back(std::move(past.event));
  return timeline;
}

}  // namespace muster::runtime
