#include "runtime/shard/tasks/unwinding.hpp"

#include <algorithm>

#include "runtime/model/text.hpp"
#include "runtime/shard/jobs/endings.hpp"
#include "runtime/shard/outbox.hpp"
#include "runtime/shard/tasks/children.hpp"
#include "runtime/shard/tasks/cleanup.hpp"
#include "runtime/shard/tasks/maps.hpp"

namespace muster::runtime {
namespace {

Unwinding& begin_unwinding(Task& task, bool undo) {
  const bool from_the_end = !task.unwinding || (undo && !task.unwinding->undo);
  Unwinding& unwinding = task.unwinding.edit();
  unwinding.undo |= undo;
  if (!from_the_end) return unwinding;
  unwinding.steps_left = task.children > 0 || task.maps->count > 0 ? task.steps : 0;
  unwinding.item = 0;
  return unwinding;
}

/// `child` is a `ChildStep` or a `MapItem`.
void unwind_child(Turn& turn, Task& task, StepNumber step, const auto& child, bool undoable) {
  Unwinding& unwinding = task.unwinding.edit();
  const bool undo = unwinding.undo && undoable;
  // One that ended otherwise may have been redriven since, or be running its undos.
  if (child.ending && child.ending->status == Status::succeeded && !child.has_descendants && !undo)
    return;
  ++unwinding.awaited;
  send_letter(turn, child.id.shard,
              UnwindChild{{task.id, step}, child.id, task.cancel_reason, undo});
}

/// One step, or one item of a map.
void unwind_next(Turn& turn, Task& task) {
  State& state = turn.state;
  Unwinding& unwinding = task.unwinding.edit();
  const StepNumber step = unwinding.steps_left - 1;
  const std::string key = step_key(task.id.number, step);
  const StepRecord& record = charged(state, state.steps.at(key));
  if (const auto* child = std::get_if<ChildStep>(&record.what)) {
    unwind_child(turn, task, step, *child, *child->undoable);
  } else if (kind_of(record) == StepKind::map) {
    auto& map = std::get<MapStep>(state.steps.edit_at(key).what);
    stop_map(task, map, task.cancel_reason);
    if (unwinding.item < map.started) {
      const MapItem& item =
          state.map_items.at(map_item_key(task.id.number, step, unwinding.item++));
      return unwind_child(turn, task, step, charged(state, item), map.undoable);
    }
  }
  unwinding.item = 0;
  --unwinding.steps_left;
}

}  // namespace

void take_back(Turn& turn, Task& task, std::string reason, bool undo) {
  cancel_children(task, std::move(reason));
  // A router may hear of level 3, and send a map or an undoable child, before this shard does.
  const bool may_unwind = turn.state.header.level >= 3 || *task.undoable > 0;
  const bool children_go_first = may_unwind && undo && task.children > 0 && can_be_undone(task);
  if (children_go_first || task.maps->count > 0) {
    begin_unwinding(task, undo);
  } else if (undo) {
    start_next_undo(turn, task);
  }
}

bool continue_unwinding(Turn& turn, Task& task) {
  if (!task.unwinding) return false;
  Unwinding& unwinding = task.unwinding.edit();
  for (; unwinding.steps_left > 0 && turn.may_work_in_background(); --turn.background_steps)
    unwind_next(turn, task);
  if (unwinding.steps_left > 0 || unwinding.awaited > 0) return unwinding.steps_left > 0;
  if (std::exchange(unwinding.undo, false) && !task.undoing) start_next_undo(turn, task);
  if (task.undoing) return false;
  for (const Parent& parent : unwinding.askers)
    send_letter(turn, parent.id.shard, ChildUnwound{parent, unwinding.was_undone});
  task.unwinding = {};
  return false;
}

void start_next_undo(Turn& turn, Task& task) {
  task.undoing = !task.undos.empty();
  task.undo_is_due = {};
  if (!task.undoing) return;
  if (!turn.budget.allows(Share::background)) {
    task.undo_is_due = true;
    return;
  }
  State& state = turn.state;
  const StepNumber number = task.undos.back();
  const StepRecord& record = charged(state, state.steps.at(step_key(task.id.number, number)));
  const StepNumber* undone =
      state.step_numbers.find(step_key(task.id.number, Names::steps, record.name));
  task.first_undone =
      std::min({task.first_undone.value_or(number), number, undone != nullptr ? *undone : number});
  FollowUp undo{std::get<UndoStep>(record.what).job, task.id.origin,
                Parent{task.id, number, task.round}};
  undo.cause = "undo '" + printable(record.name) + "' of " + to_string(task.id);
  const ShardId home = shard_of_queue(undo.job.queue, state.shards);
  send_letter(turn, home, std::move(undo));
}

void apply_letter(Turn& turn, UnwindChild&& unwind) {
  Job* job = turn.edit_job(unwind.child);
  if (job != nullptr && !is_finished(job->status))
    cancel_job(turn, charged(turn.state, *job), unwind.reason);
  Task* task = task_of(turn.state, unwind.child);
  if (task == nullptr)
    return send_letter(turn, unwind.parent.id.shard, ChildUnwound{unwind.parent});
  const bool undo =
      unwind.undo && (job != nullptr ? job->status == Status::succeeded : *task->kept_for_parent);
  if (task->cancel_until < task->children || task->cancel_reason.empty())
    cancel_children(*task, "an ancestor was cancelled");
  Unwinding& unwinding = begin_unwinding(*task, undo);
  unwinding.askers.push_back(unwind.parent);
  unwinding.was_undone |= undo && !task->undos.empty();
  run_cleanup(turn, *task);
}

void apply_letter(Turn& turn, ChildUnwound&& unwound) {
  Task* task = task_of(turn.state, unwound.parent.id);
  if (task == nullptr || task->unwinding->awaited == 0) return;
  Unwinding& unwinding = task->unwinding.edit();
  --unwinding.awaited;
  if (const StepNumber step = unwound.parent.step; unwound.was_undone && step < task->steps) {
    unwinding.was_undone = true;
    task->first_undone = std::min(task->first_undone.value_or(step), step);
  }
  run_cleanup(turn, *task);
}

void apply_letter(Turn& turn, ReleaseChild&& release) {
  if (Job* job = turn.edit_job(release.child)) {
    if (job->extras->parent) job->extras.edit().parent->undoable = {};
  } else if (Task* task = task_of(turn.state, release.child)) {
    task->kept_for_parent = {};
    run_cleanup(turn, *task);
  }
}

}  // namespace muster::runtime
