#include <set>

#include "runtime/shard/jobs/endings.hpp"
#include "runtime/shard/outbox.hpp"
#include "runtime/shard/recovery/reconcile.hpp"
#include "runtime/shard/tasks/steps.hpp"

namespace muster::runtime {
namespace {

/// Tasks' steps, each a child or an undo.
using StepSet = std::set<std::pair<JobId, StepNumber>>;

/// Those that will still end by themselves: their job is unfinished, or it or its end is in an
/// outbox.
StepSet find_steps_under_way(std::span<State* const> shards) {
  StepSet steps;
  const auto note = [&](const std::optional<Parent>& parent) {
    if (parent) steps.emplace(parent->id, parent->step);
  };
  for (State* state : shards) {
    state->jobs.scan(0, [&](const Job& job) {
      if (!is_finished(job.status)) note(job.extras->parent);
      return true;
    });
    for (const State* receiver : shards) {
      for (std::uint64_t number = receiver->header.letters[state->shard].received + 1;
           number <= state->header.letters[receiver->shard].written; ++number) {
        const Letter letter = state->outbox.copy_of(letter_key(receiver->shard, number));
        if (const auto* follow_up = std::get_if<FollowUp>(&letter)) note(follow_up->parent);
        if (const auto* ended = std::get_if<ChildEnded>(&letter)) note(ended->parent);
      }
    }
  }
  return steps;
}

ChildEnded ending_of(State& home, const Parent& parent, const JobId& child) {
  const Job* job = home.find_job(child);
  if (job == nullptr)
    return {parent, child, Status::dead, "it was lost when its cluster was recovered"};
  return {parent, child, job->status,
          job->status == Status::succeeded ? home.read(job->result) : job->error, true};
}

void reconcile_task(std::span<State* const> shards, State& state, Task& task,
                    const StepSet& under_way) {
  Turn turn = turn_of(state);
  turn.background_steps = 0;  // All letters stay in the outbox until the cluster runs.
  for (StepNumber step = 0; step < task.steps; ++step) {
    const StepRecord record = state.steps.copy_of(step_key(task.id.number, step));
    const auto* child = std::get_if<ChildStep>(&record.what);
    if (child == nullptr || child->ending || under_way.contains({task.id, step})) continue;
    post(turn, state.shard, ending_of(*shards[child->id.shard], {task.id, step}, child->id));
  }
  if (task.undoing && !under_way.contains({task.id, task.undos.back()}))
    start_next_undo(turn, task);
  apply_inbox(turn);
}

}  // namespace

void reconcile_tasks(std::span<State* const> shards) {
  std::vector<std::pair<State*, JobNumber>> waiting;
  for (State* state : shards) {
    state->flush();
    state->tasks.scan(0, [&](const Task& task) {
      if (task.ended < task.children || task.undoing) waiting.emplace_back(state, task.id.number);
      return true;
    });
  }
  if (waiting.empty()) return;
  const StepSet under_way = find_steps_under_way(shards);
  for (const auto& [state, number] : waiting)
    reconcile_task(shards, *state, state->tasks.edit_at(number), under_way);
}

}  // namespace muster::runtime
