// Every step, item and key belongs to a task, a task's counts agree with them, and whatever it
// waits for can still happen.

#include <algorithm>

#include "runtime/shard/tasks/maps.hpp"
#include "runtime/shard/tasks/streams.hpp"
#include "tests/runtime/audit/auditor.hpp"

namespace muster::runtime::test {
namespace {

/// What a task's steps add up to.
struct StepSums {
  std::uint32_t children = 0;
  std::map<std::string, std::uint32_t> endings;  // By the child's id: its place in their order.
  std::uint32_t joined = 0;
  std::vector<std::string> winners;  // The ids of the children that have won a first.
  std::uint32_t undoable = 0;
  Maps maps;
  std::map<std::string, bool> has_ended;  // By the name of a map.
};

void audit_map(Auditor& auditor, const Task& task, const MapStep& map, StepSums& sums) {
  std::uint32_t ended = 0;
  for (std::uint32_t index = 0; index < map.items; ++index) {
    const auto item = auditor.take<MapItem>('d', map_item_key(task.id.number, map.step, index));
    Auditor::check(index < map.started ? item.id != JobId{} && item.body.empty()
                                       : item.id == JobId{} && !item.ending,
                   "a map's items start in order");
    ended += item.ending ? 1 : 0;
  }
  Auditor::check(ended == map.ended && map.started <= map.items, "a map counts its items");
  const std::uint32_t running = map.started - map.ended;
  Auditor::check(running <= map.parallel, "a map keeps to its bound");
  Auditor::check(running == map.parallel || map.started == map.items || map.stop_reason,
                 "a map starts all that it may");
  ++sums.maps.count;
  sums.maps.items += map.items;
  sums.maps.ended += ended + (map.stop_reason ? map.items - map.started : 0);
  if (map.fail_fast && map.stop_reason) sums.maps.failing.push_back(map.step);
  sums.undoable += map.undoable ? 1 : 0;
}

StepSums audit_steps(Auditor& auditor, const Task& task) {
  const JobNumber job = task.id.number;
  StepSums sums;
  std::uint32_t joined_until = 0;
  for (StepNumber number = 0; number < task.steps; ++number) {
    const auto leads_here = [&](const std::string& key) {
      Auditor::check(auditor.take<StepNumber>('m', key) == number, "a step is found by its keys");
    };
    const auto step = auditor.take<StepRecord>('p', step_key(job, number));
    leads_here(
        step_key(job, kind_of(step) == StepKind::undo ? Names::undos : Names::steps, step.name));
    if (const auto* join = std::get_if<JoinStep>(&step.what)) {
      Auditor::check(
          std::exchange(joined_until, join->end) <= join->begin && join->end <= task.joined,
          "no two joins have the same child");
      sums.joined += join->end - join->begin;
    } else if (const auto* race = std::get_if<FirstStep>(&step.what)) {
      if (race->state == StepEntry::State::child) sums.winners.push_back(race->value);
    } else if (const auto* map = std::get_if<MapStep>(&step.what)) {
      Auditor::check(map->step == number, "a map knows its number");
      audit_map(auditor, task, *map, sums);
      sums.has_ended[step.name] = has_ended(*map);
    } else if (const auto* child = std::get_if<ChildStep>(&step.what)) {
      leads_here(step_key(job, Order::spawned, sums.children++));
      sums.undoable += *child->undoable ? 1 : 0;
      if (!child->ending) continue;
      Auditor::check(child->ended_as < task.ended, "the order of ending has no gap");
      leads_here(step_key(job, Order::ended, child->ended_as));
      sums.endings[to_string(child->id)] = child->ended_as;
    }
  }
  return sums;
}

void audit_counts(const Task& task, const StepSums& sums) {
  std::uint32_t joined = sums.joined;
  for (const std::string& winner : sums.winners) {
    const auto ending = sums.endings.find(winner);
    if (ending == sums.endings.end()) continue;  // A redrive has forgotten it.
    Auditor::check(ending->second < task.joined, "no join can have a child that has won a first");
    ++joined;
  }
  Auditor::check(sums.children == task.children && sums.endings.size() == task.ended &&
                     joined == task.joined && joined <= task.ended,
                 "a task counts its children");
  Auditor::check(sums.undoable == *task.undoable, "a task counts what is undoable");
  const Maps& maps = *task.maps;
  Auditor::check(sums.maps.count == maps.count && sums.maps.items == maps.items &&
                     sums.maps.ended == maps.ended,
                 "a task counts its maps and their items");
  for (const StepNumber step : maps.failing)
    Auditor::check(std::ranges::count(sums.maps.failing, step) == 1, "a failing map has stopped");
}

void audit_streams(Auditor& auditor, const Task& task) {
  const JobNumber job = task.id.number;
  std::size_t place = 0;
  for (const Stream& stream : *task.streams) {
    std::uint64_t bytes = 0;
    for (std::uint64_t index = stream.first; index < stream.next; ++index) {
      bytes += auditor.take<std::string>('g', item_key(job, place, index)).size() +
               limits::stream_item_overhead;
    }
    Auditor::check(bytes == stream.bytes || task.orphan, "a stream counts its bytes");
    Auditor::check(bytes <= (stream.name == log_stream ? limits::log_bytes : limits::stream_bytes),
                   "a stream keeps to its limit");
    ++place;
  }
  for (std::uint32_t index = 0; index < *task.signal_keys; ++index) {
    const auto key = auditor.take<std::string>('g', item_key(job, limits::streams + 1, index));
    auditor.expect('m', step_key(job, Names::signal_keys, key));
  }
}

void audit_cleanup(Auditor& auditor, const Task& task) {
  const Unwinding& unwinding = *task.unwinding;
  Auditor::check(
      !task.unwinding || unwinding.steps_left > 0 || unwinding.awaited > 0 || task.undoing,
      "an unwinding waits for something");
  Auditor::check(task.orphan || !*task.kept_for_parent, "only an orphan is kept for its parent");
  const bool is_in_use = task.undoing || task.unwinding || *task.kept_for_parent ||
                         (task.orphan && task.maps->ended < task.maps->items);
  const bool has_work = *task.undo_is_due || task.cancelled < task.cancel_until ||
                        !task.maps->failing.empty() || unwinding.steps_left > 0 ||
                        (task.orphan && (!task.streams->empty() || *task.signal_keys > 0)) ||
                        (task.forget_from && !is_in_use);
  Auditor::check(task.has_timer == has_work && (!task.orphan || task.forget_from),
                 "a task's cleanup has a timer");
  if (task.has_timer) auditor.expect_timer(Timer::cleanup, ElapsedTime{}, task.id.number);
}

void audit_signal_wait(const Task& task, const std::string& signal) {
  Auditor::check(std::ranges::count(task.signals, signal, &UnusedSignal::name) == 0,
                 "no job waits for a signal that it has");
}

void audit_join_wait(const Task& task, bool any) {
  Auditor::check(!any || task.ended == task.joined, "a child has woken its parent");
  Auditor::check(task.ended < task.children, "a join waits for some child");
}

void audit_several_waits(const Wait& wait, const Task& task, const StepSums& sums) {
  Auditor::check(!task.waits->empty(), "a task keeps its waits");
  for (const WaitFor& each : *task.waits) {
    for (const std::string& signal : each.signals) audit_signal_wait(task, signal);
    Auditor::check(!each.child || task.ended == task.joined, "a child has woken its parent");
    if (each.kind == WaitFor::Kind::sleep || each.kind == WaitFor::Kind::retry)
      Auditor::check(wait.timed, "a sleep has a timer");
    if (each.kind != WaitFor::Kind::join) continue;
    const auto map = sums.has_ended.find(each.name);
    map == sums.has_ended.end() ? audit_join_wait(task, each.any)
                                : Auditor::check(!map->second, "a map has woken its task");
  }
}

void audit_wait(const Wait& wait, const Task& task, const StepSums& sums) {
  switch (wait.what) {
    case Wait::For::sleep: return Auditor::check(wait.timed, "a sleep has a timer");
    case Wait::For::signal: return audit_signal_wait(task, wait.name);
    case Wait::For::any_child: return audit_join_wait(task, true);
    case Wait::For::all_children: return audit_join_wait(task, false);
    case Wait::For::several: return audit_several_waits(wait, task, sums);
    case Wait::For::rewind: return Auditor::check(task.has_timer, "a rewind goes on");
    case Wait::For::redrive:
    case Wait::For::move:
    case Wait::For::nothing: break;
  }
}

}  // namespace

void audit_tasks(Auditor& auditor) {
  const auto tasks = auditor.roots<Task>('a');
  for (const auto& [number, job] : auditor.jobs) {
    Auditor::check(job.extras->is_task == tasks.contains(number),
                   "a job knows whether it is a task");
    if (!job.extras->is_task) audit_wait(job.extras->wait, {}, {});
  }
  for (const auto& [number, task] : tasks) {
    Auditor::check(task.orphan != auditor.jobs.contains(number),
                   "a task knows whether its job is gone");
    for (const UnusedSignal& signal : task.signals) auditor.expect_payload(signal.payload);
    const StepSums sums = audit_steps(auditor, task);
    audit_counts(task, sums);
    audit_streams(auditor, task);
    audit_cleanup(auditor, task);
    if (task.orphan) continue;
    const Job& job = auditor.jobs.at(number);
    Auditor::check(!task.unwinding || is_finished(job.status), "only a finished task unwinds");
    audit_wait(job.extras->wait, task, sums);
  }
}

}  // namespace muster::runtime::test
