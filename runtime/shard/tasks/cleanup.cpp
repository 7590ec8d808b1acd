#include "runtime/shard/tasks/cleanup.hpp"

#include "runtime/shard/jobs/endings.hpp"
#include "runtime/shard/jobs/life_cycle.hpp"
#include "runtime/shard/jobs/payloads.hpp"
#include "runtime/shard/tasks/children.hpp"

namespace muster::runtime {
namespace {

void forget_last_step(Turn& turn, Task& task) {
  State& state = turn.state;
  const std::string key = step_key(task.id.number, --task.steps);
  StepRecord& record = charged(state, state.steps.edit_at(key));
  if (const auto* child = std::get_if<ChildStep>(&record.what)) {
    forget_child(turn, task, *child);
  } else if (const auto* join = std::get_if<JoinStep>(&record.what)) {
    task.joined = join->begin;
    task.joined_as_spawned = join->as_spawned || join->begin == 0;
  } else if (auto* await = std::get_if<AwaitStep>(&record.what);
             await && await->payload && !task.orphan) {
    // Its sender will not send it again.
    task.signals.insert(task.signals.begin(),
                        {await->signal, store_payload(turn, std::move(*await->payload))});
  }
  const Names names = std::holds_alternative<UndoStep>(record.what) ? Names::undos : Names::steps;
  state.step_numbers.erase(step_key(task.id.number, names, record.name));
  state.steps.erase(key);
}

void set_cleanup_timer(State& state, Task& task, bool wanted) {
  if (std::exchange(task.has_timer, wanted) == wanted) return;
  const IndexKey key = timer_key(Timer::cleanup, ElapsedTime{}, task.id.number);
  wanted ? state.timers.insert(key) : state.timers.erase(key);
}

}  // namespace

void run_cleanup(Turn& turn, Task& task) {
  State& state = turn.state;
  const auto must_cancel = [&] { return task.cancelled < task.cancel_until; };
  // The end of the last undo brings it back here.
  const auto must_forget = [&] {
    return !task.undoing && task.forget_from && task.steps > *task.forget_from;
  };
  if (*task.undo_is_due) start_next_undo(turn, task);
  for (; must_cancel() && turn.may_work_in_background(); --turn.background_steps)
    cancel_child(turn, task, task.cancelled++);
  for (; must_forget() && turn.may_work_in_background(); --turn.background_steps)
    forget_last_step(turn, task);
  set_cleanup_timer(state, task, *task.undo_is_due || must_cancel() || must_forget());
  if (task.has_timer || task.undoing || !task.forget_from) return;

  task.forget_from.reset();
  if (task.orphan) {
    for (const UnusedSignal& signal : task.signals) drop_payload(turn, signal.payload);
    return state.tasks.erase(JobNumber{task.id.number});
  }
  Job& job = state.jobs.edit_at(task.id.number);
  if (job.extras->wait.what == Wait::For::rewind) enqueue_job(turn, job);
}

}  // namespace muster::runtime
