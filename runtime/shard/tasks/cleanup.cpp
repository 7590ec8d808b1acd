#include "runtime/shard/tasks/cleanup.hpp"

#include <algorithm>

#include "runtime/model/overloaded.hpp"
#include "runtime/shard/jobs/life_cycle.hpp"
#include "runtime/shard/jobs/payloads.hpp"
#include "runtime/shard/tasks/children.hpp"
#include "runtime/shard/tasks/maps.hpp"
#include "runtime/shard/tasks/signals.hpp"
#include "runtime/shard/tasks/streams.hpp"
#include "runtime/shard/tasks/unwinding.hpp"

namespace muster::runtime {
namespace {

/// Swaps two children in the order of ending.
void swap_endings(State& state, const Task& task, std::uint32_t one, std::uint32_t other) {
  const auto step_at = [&](std::uint32_t place) -> StepNumber& {
    return state.step_numbers.edit_at(step_key(task.id.number, Order::ended, place));
  };
  std::swap(step_at(one), step_at(other));
  for (const std::uint32_t place : {one, other}) {
    StepRecord& record = state.steps.edit_at(step_key(task.id.number, step_at(place)));
    std::get<ChildStep>(charged(state, record).what).ended_as = place;
  }
}

/// Lets a later join have these children again. A first that began earlier, and so is kept, may
/// have taken some that ended after them. Those stay taken.
void give_back_children(State& state, Task& task, const JoinStep& range) {
  const std::uint32_t kept = task.joined - range.end;
  for (std::uint32_t i = 0; i < std::min(kept, range.end - range.begin); ++i)
    swap_endings(state, task, range.begin + i, task.joined - 1 - i);
  unjoin(task, range.begin + kept, range.as_spawned && kept == 0);
}

void give_back_child(State& state, Task& task, const ChildStep& child) {
  if (child.ending && child.ended_as < task.joined)
    give_back_children(state, task, {child.ended_as, child.ended_as + 1});
}

/// The child that has won a first, unless that has been forgotten since.
const ChildStep* winner_of(State& state, const Task& task, const FirstStep& race) {
  const JobNumber number = task.id.number;
  if (race.state != StepEntry::State::child) return nullptr;
  const StepNumber* step = state.step_numbers.find(step_key(number, Names::steps, race.winner));
  if (step == nullptr) return nullptr;
  const StepRecord& record = charged(state, state.steps.at(step_key(number, *step)));
  const auto* child = std::get_if<ChildStep>(&record.what);
  return child != nullptr && to_string(child->id) == race.value ? child : nullptr;
}

/// Of a map, it forgets only the last item while there is one.
void forget_last_step(Turn& turn, Task& task) {
  State& state = turn.state;
  const std::string key = step_key(task.id.number, task.steps - 1);
  StepRecord& record = charged(state, state.steps.edit_at(key));
  if (auto* map = std::get_if<MapStep>(&record.what); map != nullptr && map->items > 0)
    return forget_last_item(turn, task, *map);
  const Overloaded give_back{[&](ChildStep& child) {
                               give_back_child(state, task, child);
                               forget_child(turn, task, child);
                             },
                             [&](JoinStep& join) { give_back_children(state, task, join); },
                             [&](AwaitStep& await) {
                               if (await.payload && !task.orphan)
                                 restore_signal(turn, task, await.signal,
                                                std::move(*await.payload));
                             },
                             [&](FirstStep& race) {
                               if (const ChildStep* child = winner_of(state, task, race))
                                 give_back_child(state, task, *child);
                               if (race.state == StepEntry::State::signal && !task.orphan)
                                 restore_signal(turn, task, race.winner, std::move(race.value));
                             },
                             [&](MapStep& map) {
                               --task.maps.edit().count;
                               std::erase(task.maps.edit().failing, map.step);
                               if (map.undoable) --task.undoable.edit();
                             },
                             [](auto& /*other*/) {}};
  std::visit(give_back, record.what);
  const Names names = kind_of(record) == StepKind::undo ? Names::undos : Names::steps;
  state.step_numbers.erase(step_key(task.id.number, names, record.name));
  state.steps.erase(key);
  --task.steps;
}

/// Whether its steps are still needed, even if its job is gone. What ends that brings it back here.
bool is_in_use(const Task& task) {
  return task.undoing || task.unwinding || *task.kept_for_parent ||
         (task.orphan && task.maps->ended < task.maps->items);
}

void set_cleanup_timer(State& state, Task& task, bool wanted) {
  if (std::exchange(task.has_timer, wanted) == wanted) return;
  const IndexKey key = timer_key(Timer::cleanup, ElapsedTime{}, task.id.number);
  wanted ? state.timers.insert(key) : state.timers.erase(key);
}

}  // namespace

void run_cleanup(Turn& turn, Task& task) {
  State& state = turn.state;
  bool more = false;
  const auto repeat = [&](const auto& is_needed, const auto& work) {
    for (; is_needed() && turn.may_work_in_background(); --turn.background_steps) work();
    more |= is_needed();
  };
  if (*task.undo_is_due) start_next_undo(turn, task);
  repeat([&] { return task.cancelled < task.cancel_until; },
         [&] { cancel_child(turn, task, task.cancelled++); });
  repeat([&] { return !task.maps->failing.empty(); }, [&] { cancel_map_child(turn, task); });
  more |= continue_unwinding(turn, task);
  repeat([&] { return task.orphan && !task.streams->empty(); },
         [&] { forget_stream_item(state, task); });
  repeat([&] { return task.orphan && *task.signal_keys > 0; },
         [&] { forget_signal_key(state, task); });
  repeat([&] { return !is_in_use(task) && task.forget_from && task.steps > *task.forget_from; },
         [&] { forget_last_step(turn, task); });
  set_cleanup_timer(state, task, more || *task.undo_is_due);
  if (task.has_timer || is_in_use(task) || !task.forget_from) return;

  task.forget_from.reset();
  if (task.orphan) {
    for (const UnusedSignal& signal : task.signals) drop_payload(turn, signal.payload);
    return state.tasks.erase(JobNumber{task.id.number});
  }
  Job& job = state.jobs.edit_at(task.id.number);
  if (job.extras->wait.what == Wait::For::rewind) enqueue_job(turn, job);
}

}  // namespace muster::runtime
