#include "runtime/shard/jobs/endings.hpp"

#include "runtime/shard/actors/asks.hpp"
#include "runtime/shard/jobs/adding.hpp"
#include "runtime/shard/jobs/life_cycle.hpp"
#include "runtime/shard/outbox.hpp"
#include "runtime/shard/sqs/moves.hpp"
#include "runtime/shard/tasks/children.hpp"
#include "runtime/shard/tasks/cleanup.hpp"
#include "runtime/shard/tasks/maps.hpp"
#include "runtime/shard/tasks/unwinding.hpp"

namespace muster::runtime {
namespace {

void tell_parent(Turn& turn, const Job& job, Status status, std::string text) {
  const std::optional<Parent>& parent = job.extras->parent;
  if (!parent) return;
  // Whether finished children have left any is not known here.
  const Task* task = turn.state.find_task(job);
  const bool has_descendants =
      task != nullptr && (task->children > task->cancel_until || task->maps->count > 0);
  send_letter(turn, parent->id.shard,
              ChildEnded{*parent, job.id, status, std::move(text), has_descendants});
}

/// A task that is merely dead keeps its children, whose outcomes a redrive will want.
void wind_up(Turn& turn, Task& task, Status outcome) {
  if (outcome == Status::succeeded || (outcome == Status::dead && !can_be_undone(task))) return;
  take_back(turn, task, "its parent is " + std::string{name(outcome)}, true);
  run_cleanup(turn, task);
}

void send_dead_letter(Turn& turn, Job& job, const std::string& queue) {
  FollowUp letter = follow_up_of(job, copy_of(job, queue));
  letter.cause = "dead letter of " + to_string(job.id) + ": " + job.error;
  send_job(turn, std::move(letter), job.body);
}

}  // namespace

void after_finishing(Turn& turn, const Queue& queue, Job& job) {
  if (job.extras->is_task) wind_up(turn, turn.state.tasks.edit_at(job.id.number), job.status);
  if (job.extras->parent) {
    tell_parent(turn, job, job.status,
                job.status == Status::succeeded ? turn.state.read(job.result)
                : job.status == Status::expired ? "its TTL has passed"
                                                : job.error);
  }
  const std::optional<std::string>& dead_letters = queue.settings.dead_letter_queue;
  if (job.status == Status::dead && dead_letters && !dead_letters->empty())
    send_dead_letter(turn, job, *dead_letters);
}

void before_removing(Turn& turn, const Job& job) {
  Task* task = job.extras->is_task ? &turn.state.tasks.edit_at(job.id.number) : nullptr;
  if (task != nullptr && job.status != Status::succeeded)
    take_back(turn, *task, "its parent was deleted", false);
  if (!is_finished(job.status)) tell_parent(turn, job, Status::cancelled, "it was deleted");
  if (task == nullptr) return;
  const std::optional<Parent>& parent = job.extras->parent;
  if (parent && *parent->undoable && job.status == Status::succeeded && can_be_undone(*task))
    task->kept_for_parent = true;
  task->orphan = true;
  task->forget_from = 0;
  run_cleanup(turn, *task);
}

bool cancel_job(Turn& turn, Job& job, std::string_view reason) {
  if (is_finished(job.status)) {
    if (!job.extras->is_task) return false;
    Task& task = turn.state.tasks.edit_at(job.id.number);
    take_back(turn, task, "an ancestor was cancelled", false);
    run_cleanup(turn, task);
    return false;
  }
  if (job.status != Status::running) job.lease.fence = {};  // Its last holder is merely stale.
  job.error = reason;
  finish_job(turn, job, Status::cancelled);
  return true;
}

void apply_letter(Turn& turn, ChildEnded&& ended) {
  State& state = turn.state;
  const StepNumber step = ended.parent.step;
  Task* task = state.tasks.edit(ended.parent.id.number);
  if (task == nullptr || task->id != ended.parent.id) return;
  forget_ask(*task, ended.child);
  if (step >= task->steps) return;
  Ending ending{turn.moment(), ended.child, ended.status, std::move(ended.text)};
  if (state.header.level >= 3) ending.at = turn.now.elapsed;
  StepRecord& record = charged(state, state.steps.edit_at(step_key(task->id.number, step)));
  if (std::holds_alternative<ChildStep>(record.what)) {
    record_ending(turn, *task, step, std::move(ending), ended.has_descendants);
  } else if (std::holds_alternative<MapStep>(record.what)) {
    record_item_ending(turn, *task, record, *ended.parent.item, std::move(ending),
                       ended.has_descendants);
  } else if (auto* undo = std::get_if<UndoStep>(&record.what)) {
    if (!task->undoing || task->undos.back() != step || ended.parent.round != task->round) return;
    // One that has failed stays to be redriven, and must not keep the others from their work.
    undo->ending = std::move(ending);
    task->undos.pop_back();
    start_next_undo(turn, *task);
  }
  run_cleanup(turn, *task);
}

void apply_letter(Turn& turn, CancelChild&& cancel) {
  if (Job* child = turn.edit_job(cancel.child)) {
    cancel_job(turn, charged(turn.state, *child), cancel.reason);
  } else if (Task* orphan = task_of(turn.state, cancel.child);
             orphan != nullptr && orphan->maps->ended < orphan->maps->items) {
    take_back(turn, *orphan, "an ancestor was cancelled", false);
    run_cleanup(turn, *orphan);
  }
}

}  // namespace muster::runtime
