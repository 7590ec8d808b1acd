#include "runtime/shard/tasks/children.hpp"

#include <algorithm>

#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"
#include "runtime/shard/jobs/adding.hpp"
#include "runtime/shard/jobs/life_cycle.hpp"
#include "runtime/shard/jobs/retries.hpp"
#include "runtime/shard/outbox.hpp"
#include "runtime/shard/tasks/cleanup.hpp"

namespace muster::runtime {
namespace {

const StepRecord& child_at(State& state, const Task& task, Order order, std::uint32_t place) {
  const StepNumber step = state.step_numbers.at(step_key(task.id.number, order, place));
  return charged(state, state.steps.at(step_key(task.id.number, step)));
}

bool can_join(const Task& task, bool any) {
  return task.ended == task.children || (any && task.ended > task.joined);
}

Joined page_of(State& state, const Task& task, const JoinStep& range, const Join& join) {
  Joined page{.total = range.end - range.begin};
  const Order order = range.as_spawned ? Order::spawned : Order::ended;
  std::size_t bytes = 0;
  for (std::uint32_t place = range.begin + std::min(join.skip, page.total);
       place < range.end && bytes < limits::reply_bytes &&
       page.children.size() < std::min(join.count, limits::children_per_reply);
       ++place) {
    const StepRecord& record = child_at(state, task, order, place);
    const Ending ending = std::get<ChildStep>(record.what).ending.value_or(Ending{});
    page.children.push_back({record.name, ending.job, ending.status, ending.text});
    bytes += ending.text.size();
  }
  return page;
}

}  // namespace

Reply run_step(StepCall& call, Spawn&& spawn) {
  Turn& turn = call.turn;
  State& state = turn.state;
  const Job& parent = call.job;
  if (call.record != nullptr) return Spawned{std::get<ChildStep>(call.record->what).id};
  if (turn.low_on_space) return no_space_error();
  const std::string& key = spawn.job.options.scheduling->key;
  if (!key.empty() && key == parent.options.scheduling->key &&
      spawn.job.queue == state.queues.at(parent.queue).name) {
    return Error{
        ErrorCode::invalid,
        "a child with its parent's queue and KEY could not start until its parent had finished"};
  }

  const ShardId shard = shard_of_queue(spawn.job.queue, state.shards, spawn.part);
  const JobId id = draw_job_id(turn, spawn.job.options, parent.id.origin, shard);
  Task& task = call.task();
  const StepNumber step = call.add(ChildStep{id, spawn.fail_fast, task.children});
  state.step_numbers.insert(step_key(task.id.number, Order::spawned, task.children++), step);
  FollowUp child = follow_up_of(parent, std::move(spawn.job));
  child.parent = Parent{parent.id, step};
  child.id = id;
  child.cause = "child '" + printable(call.name) + "' of " + to_string(parent.id);
  add_follow_up(turn, std::move(child));
  const Spawned spawned{id, shard == state.shard ? 0 : state.header.letters[shard].written};
  if (task.failing_fast) {
    task.cancel_until = task.children;
    run_cleanup(turn, task);
  }
  return spawned;
}

Reply run_step(StepCall& call, Join&& join) {
  Task& task = call.task();
  if (call.record == nullptr) {
    if (!can_join(task, join.any))
      return call.suspend({join.any ? Wait::For::any_child : Wait::For::all_children, call.name});
    const bool all = task.ended == task.children;
    call.add(JoinStep{task.joined, task.ended, all && task.joined_as_spawned});
    task.joined = task.ended;
    task.joined_as_spawned = all;
    task.failing_fast = false;
  }
  return page_of(call.turn.state, task, std::get<JoinStep>(call.record->what), join);
}

void record_ending(Turn& turn, Task& task, StepNumber step, Ending ending, bool has_descendants) {
  State& state = turn.state;
  StepRecord& record = state.steps.edit_at(step_key(task.id.number, step));
  auto& child = std::get<ChildStep>(record.what);
  if (child.id != ending.job) return;  // It was forgotten, and the number is another's now.
  child.has_descendants = has_descendants;
  if (child.ending) {
    // It has been redriven. A join must give the same answer each time.
    if (child.ended_as >= task.joined) child.ending = std::move(ending);
    return;
  }
  child.ended_as = task.ended++;
  state.step_numbers.insert(step_key(task.id.number, Order::ended, child.ended_as), step);
  if (child.fail_fast && ending.status != Status::succeeded &&
      child.spawned_as >= task.cancel_until) {
    cancel_children(task, "its sibling '" + printable(record.name) + "' is " +
                              std::string{name(ending.status)});
    task.failing_fast = true;
  }
  child.ending = std::move(ending);

  Job* parent = turn.edit_job(task.id);
  const Wait::For wait = parent != nullptr ? parent->extras->wait.what : Wait::For::nothing;
  if ((wait == Wait::For::any_child || wait == Wait::For::all_children) &&
      can_join(task, wait == Wait::For::any_child)) {
    enqueue_job(turn, *parent);
  }
}

void cancel_children(Task& task, std::string reason) {
  task.cancel_until = task.children;
  task.cancel_reason = std::move(reason);
}

void cancel_child(Turn& turn, const Task& task, std::uint32_t place) {
  const StepRecord& record = child_at(turn.state, task, Order::spawned, place);
  const auto& child = std::get<ChildStep>(record.what);
  // It may have been redriven since.
  if (child.ending && !can_be_redriven(turn.state, child.ending->status) && !child.has_descendants)
    return;
  send_letter(turn, child.id.shard, CancelChild{child.id, task.cancel_reason});
}

void forget_child(Turn& turn, Task& task, const ChildStep& child) {
  State& state = turn.state;
  const JobNumber number = task.id.number;
  if (!task.orphan && (!child.ending || child.has_descendants)) {
    send_letter(turn, child.id.shard,
                CancelChild{child.id, "its parent was redriven from an earlier step"});
  }
  state.step_numbers.erase(step_key(number, Order::spawned, --task.children));
  task.cancelled = task.cancel_until = std::min(task.cancel_until, task.children);
  if (!child.ending) return;
  // The last to end fills the gap. No join that is kept has returned either of them.
  const std::string last = step_key(number, Order::ended, --task.ended);
  const StepNumber moved = state.step_numbers.at(last);
  state.step_numbers.edit_at(step_key(number, Order::ended, child.ended_as)) = moved;
  std::get<ChildStep>(charged(state, state.steps.edit_at(step_key(number, moved))).what).ended_as =
      child.ended_as;
  state.step_numbers.erase(last);
}

std::string describe_join(State& state, const Task& task, const Wait& wait) {
  constexpr std::uint32_t furthest = 20;
  const std::uint32_t open = task.children - task.ended;
  std::string text = (wait.what == Wait::For::any_child && open > 1 ? "one of " : "") +
                     counted(open, "child", "children");
  const Budget budget{state};
  for (std::uint32_t back = 1;
       back <= std::min(task.children, furthest) && budget.allows(Share::small); ++back) {
    const StepRecord& record = child_at(state, task, Order::spawned, task.children - back);
    if (const auto& child = std::get<ChildStep>(record.what); !child.ending) {
      return text + (open > 1 ? ", such as '" : ", '") + printable(record.name) + "', job " +
             to_string(child.id);
    }
  }
  return text;
}

}  // namespace muster::runtime
