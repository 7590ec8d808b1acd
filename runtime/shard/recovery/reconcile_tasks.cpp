#include <map>
#include <set>
#include <tuple>

#include "runtime/shard/outbox.hpp"
#include "runtime/shard/recovery/reconcile.hpp"
#include "runtime/shard/tasks/cleanup.hpp"
#include "runtime/shard/tasks/maps.hpp"
#include "runtime/shard/tasks/unwinding.hpp"

namespace muster::runtime {
namespace {

/// Tasks' steps, each a child, an undo, or a map with the index of an item.
using StepSet = std::set<std::tuple<JobId, StepNumber, std::uint32_t>>;

struct UnderWay {
  /// Those that will still end by themselves: their job is unfinished, or it or its end is in an
  /// outbox.
  StepSet steps;
  /// For each task that unwinds, how many answers of its children will still come.
  std::map<JobId, std::uint32_t> answers;
};

UnderWay find_under_way(std::span<State* const> shards) {
  UnderWay found;
  const auto note = [&](const std::optional<Parent>& parent) {
    if (parent) found.steps.emplace(parent->id, parent->step, *parent->item);
  };
  for (State* state : shards) {
    state->jobs.scan(0, [&](const Job& job) {
      if (!is_finished(job.status)) note(job.extras->parent);
      return true;
    });
    state->tasks.scan(0, [&](const Task& task) {
      for (const Parent& asker : task.unwinding->askers) ++found.answers[asker.id];
      return true;
    });
    state->held_letters.scan("", [&](const FollowUp& letter) {
      note(letter.parent);
      return true;
    });
    for (const State* receiver : shards) {
      for (std::uint64_t number = receiver->header.letters[state->shard].received + 1;
           number <= state->header.letters[receiver->shard].written; ++number) {
        const Letter letter = state->outbox.copy_of(letter_key(receiver->shard, number));
        if (const auto* follow_up = std::get_if<FollowUp>(&letter)) note(follow_up->parent);
        if (const auto* ended = std::get_if<ChildEnded>(&letter)) note(ended->parent);
        if (const auto* asked = std::get_if<UnwindChild>(&letter))
          ++found.answers[asked->parent.id];
        if (const auto* answer = std::get_if<ChildUnwound>(&letter))
          ++found.answers[answer->parent.id];
      }
    }
  }
  return found;
}

ChildEnded ending_of(State& home, const Parent& parent, const JobId& child) {
  const Job* job = home.find_job(child);
  if (job == nullptr)
    return {parent, child, Status::dead, "it was lost when its cluster was recovered"};
  return {parent, child, job->status,
          job->status == Status::succeeded ? home.read(job->result) : job->error, true};
}

void reconcile_task(std::span<State* const> shards, State& state, Task& task,
                    const UnderWay& under_way) {
  Turn turn = turn_of(state);
  turn.background_steps = 0;  // All letters stay in the outbox until the cluster runs.
  const auto settle = [&](const auto& child, const Parent& parent) {
    if (child.ending || under_way.steps.contains({parent.id, parent.step, *parent.item})) return;
    post(turn, state.shard, ending_of(*shards[child.id.shard], parent, child.id));
  };
  for (StepNumber step = 0; step < task.steps; ++step) {
    const StepRecord record = state.steps.copy_of(step_key(task.id.number, step));
    if (const auto* child = std::get_if<ChildStep>(&record.what)) settle(*child, {task.id, step});
    const auto* map = std::get_if<MapStep>(&record.what);
    for (std::uint32_t item = 0; map != nullptr && item < map->started; ++item) {
      settle(state.map_items.copy_of(map_item_key(task.id.number, step, item)),
             {.id = task.id, .step = step, .item = item});
    }
  }
  if (task.undoing && !under_way.steps.contains({task.id, task.undos.back(), 0}))
    start_next_undo(turn, task);
  const auto answers = under_way.answers.find(task.id);
  const std::uint32_t coming = answers != under_way.answers.end() ? answers->second : 0;
  if (task.unwinding && task.unwinding->awaited != coming) {
    // A request or an answer has been lost, so it asks all of its children again.
    Unwinding& unwinding = task.unwinding.edit();
    unwinding.steps_left = task.steps;
    unwinding.item = 0;
    unwinding.awaited = coming;
    run_cleanup(turn, task);
  }
  apply_inbox(turn);
}

}  // namespace

void reconcile_tasks(std::span<State* const> shards) {
  std::vector<std::pair<State*, JobNumber>> waiting;
  for (State* state : shards) {
    state->flush();
    state->tasks.scan(0, [&](const Task& task) {
      if (task.ended < task.children || task.maps->ended < task.maps->items || task.undoing ||
          task.unwinding)
        waiting.emplace_back(state, task.id.number);
      return true;
    });
  }
  if (waiting.empty()) return;
  const UnderWay under_way = find_under_way(shards);
  for (const auto& [state, number] : waiting)
    reconcile_task(shards, *state, state->tasks.edit_at(number), under_way);
}

}  // namespace muster::runtime
