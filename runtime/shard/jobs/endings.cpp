#include "runtime/shard/jobs/endings.hpp"

#include <algorithm>

#include "runtime/model/text.hpp"
#include "runtime/shard/jobs/adding.hpp"
#include "runtime/shard/jobs/life_cycle.hpp"
#include "runtime/shard/outbox.hpp"
#include "runtime/shard/sqs/moves.hpp"
#include "runtime/shard/tasks/children.hpp"
#include "runtime/shard/tasks/cleanup.hpp"

namespace muster::runtime {
namespace {

void tell_parent(Turn& turn, const Job& job, Status status, std::string text) {
  const std::optional<Parent>& parent = job.extras->parent;
  if (!parent) return;
  // Whether finished children have left any is not known here.
  const Task* task = turn.state.find_task(job);
  const bool has_descendants = task != nullptr && task->children > task->cancel_until;
  send_letter(turn, parent->id.shard,
              ChildEnded{*parent, job.id, status, std::move(text), has_descendants});
}

/// A task that is merely dead keeps its children, whose outcomes a redrive will want.
void wind_up(Turn& turn, Task& task, Status outcome) {
  if (outcome == Status::succeeded || (outcome == Status::dead && task.undos.empty())) return;
  cancel_children(task, "its parent is " + std::string{name(outcome)});
  start_next_undo(turn, task);
  run_cleanup(turn, task);
}

void send_dead_letter(Turn& turn, Job& job, const std::string& queue) {
  FollowUp letter = follow_up_of(job, copy_of(job, queue));
  letter.cause = "dead letter of " + to_string(job.id) + ": " + job.error;
  send_job(turn, std::move(letter), job.body);
}

}  // namespace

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
    cancel_children(*task, "its parent was deleted");
  if (!is_finished(job.status)) tell_parent(turn, job, Status::cancelled, "it was deleted");
  if (task == nullptr) return;
  task->orphan = true;
  task->forget_from = 0;
  run_cleanup(turn, *task);
}

bool cancel_job(Turn& turn, Job& job, std::string_view reason) {
  if (is_finished(job.status)) {
    if (!job.extras->is_task) return false;
    Task& task = turn.state.tasks.edit_at(job.id.number);
    cancel_children(task, "an ancestor was cancelled");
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
  if (task == nullptr || task->id != ended.parent.id || step >= task->steps) return;
  Ending ending{turn.moment(), ended.child, ended.status, std::move(ended.text)};
  StepRecord& record = charged(state, state.steps.edit_at(step_key(task->id.number, step)));
  if (std::holds_alternative<ChildStep>(record.what)) {
    record_ending(turn, *task, step, std::move(ending), ended.has_descendants);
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
  if (Job* child = turn.edit_job(cancel.child))
    cancel_job(turn, charged(turn.state, *child), cancel.reason);
}

}  // namespace muster::runtime
