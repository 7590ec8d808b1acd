#include "runtime/shard/tasks/children.hpp"

#include <algorithm>

#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"
#include "runtime/shard/actors/asks.hpp"
#include "runtime/shard/jobs/adding.hpp"
#include "runtime/shard/jobs/life_cycle.hpp"
#include "runtime/shard/jobs/retries.hpp"
#include "runtime/shard/outbox.hpp"
#include "runtime/shard/tasks/cleanup.hpp"
#include "runtime/shard/tasks/maps.hpp"
#include "runtime/shard/tasks/waits.hpp"

namespace muster::runtime {
namespace {

const StepRecord& child_at(State& state, const Task& task, Order order, std::uint32_t place) {
  const StepNumber step = state.step_numbers.at(step_key(task.id.number, order, place));
  return charged(state, state.steps.at(step_key(task.id.number, step)));
}

ChildOutcome outcome_of_child(State& state, const Task& task, const JoinStep& join,
                              std::uint32_t index) {
  const Order order = join.as_spawned ? Order::spawned : Order::ended;
  const StepRecord& record = child_at(state, task, order, join.begin + index);
  const Ending ending = std::get<ChildStep>(record.what).ending.value_or(Ending{});
  return {record.name, ending.job, ending.status, ending.text};
}

}  // namespace

Reply run_step(StepCall& call, Spawn&& spawn) {
  Turn& turn = call.turn;
  State& state = turn.state;
  const Job& parent = call.job;
  if (call.record != nullptr) return Spawned{std::get<ChildStep>(call.record->what).id};
  if (turn.low_on_space) return no_space_error();
  if (auto refusal = check_ask(state, parent, spawn.job)) return *refusal;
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
  child.cause = cause_of_child(call.name, parent.id);
  if (*spawn.undoable) {
    child.parent->undoable = call.open<ChildStep>().undoable = true;
    ++task.undoable.edit();
  }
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
    record_join(call);
  } else if (kind_of(*call.record) == StepKind::map) {
    const WaitFor wait{call.name, WaitFor::Kind::join};
    const Outlook outlook = settle_waits(call.turn, call.job, {&wait, 1});
    if (outlook.answered == nullptr)
      return suspend_for(call.turn, call.job, {&wait, 1}, outlook, {});
  }
  return joined_page(call.turn.state, task, *call.record, join, limits::reply_bytes);
}

bool can_join(const Task& task, bool any) {
  return task.ended == task.children || (any && task.ended > task.joined);
}

ElapsedTime joinable_since(State& state, const Task& task, bool any) {
  if (task.ended == task.joined) return {};
  const StepRecord& last = child_at(state, task, Order::ended, any ? task.joined : task.ended - 1);
  const std::optional<Ending>& ending = std::get<ChildStep>(last.what).ending;
  return ending ? *ending->at : ElapsedTime{};
}

void record_join(StepCall& call) {
  Task& task = call.task();
  const bool all = task.ended == task.children;
  call.add(JoinStep{task.joined, task.ended, all && task.joined_as_spawned});
  task.joined = task.ended;
  task.joined_as_spawned = all;
  task.failing_fast = false;
}

const StepRecord& take_ended_child(State& state, Task& task) {
  const StepRecord& child = child_at(state, task, Order::ended, task.joined++);
  task.joined_as_spawned = task.joined == task.children;
  if (task.joined == task.ended) task.failing_fast = false;
  return child;
}

void unjoin(Task& task, std::uint32_t begin, bool as_spawned) {
  task.joined = begin;
  task.joined_as_spawned = as_spawned || begin == 0;
}

Joined joined_page(State& state, const Task& task, const StepRecord& record, const Join& join,
                   std::size_t most_bytes) {
  const auto* range = std::get_if<JoinStep>(&record.what);
  Joined page{.total = range != nullptr ? range->end - range->begin
                                        : std::get<MapStep>(record.what).items};
  std::size_t bytes = 0;
  for (std::uint32_t index = join.skip;
       index < page.total && bytes < most_bytes &&
       page.children.size() < std::min(join.count, limits::children_per_reply);
       ++index) {
    page.children.push_back(range != nullptr ? outcome_of_child(state, task, *range, index)
                                             : outcome_of_item(state, task, record, index));
    bytes += page.children.back().text.size();
  }
  return page;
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
    cancel_children(task, reason_of_sibling(record.name, ending.status));
    task.failing_fast = true;
  }
  child.ending = std::move(ending);
  wake_for_child(turn, task);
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
  let_go_of_child(turn, task, child.id, !child.ending || child.has_descendants, *child.undoable);
  if (*child.undoable) --task.undoable.edit();
  state.step_numbers.erase(step_key(number, Order::spawned, --task.children));
  task.cancelled = task.cancel_until = std::min(task.cancel_until, task.children);
  if (!child.ending) return;
  // The last to end fills the gap. No join or first holds either of them.
  const std::string last = step_key(number, Order::ended, --task.ended);
  const StepNumber moved = state.step_numbers.at(last);
  state.step_numbers.edit_at(step_key(number, Order::ended, child.ended_as)) = moved;
  std::get<ChildStep>(charged(state, state.steps.edit_at(step_key(number, moved))).what).ended_as =
      child.ended_as;
  state.step_numbers.erase(last);
}

void let_go_of_child(Turn& turn, const Task& task, const JobId& child, bool may_run,
                     bool undoable) {
  if (may_run && !task.orphan)
    send_letter(turn, child.shard,
                CancelChild{child, "its parent was redriven from an earlier step"});
  if (undoable) send_letter(turn, child.shard, ReleaseChild{child});
}

std::string cause_of_child(std::string_view name, const JobId& parent) {
  return "child '" + printable(name) + "' of " + to_string(parent);
}

std::string reason_of_sibling(std::string_view sibling, Status status) {
  return "its sibling '" + printable(sibling) + "' is " + std::string{name(status)};
}

std::string describe_join(State& state, const Task& task, bool any) {
  constexpr std::uint32_t furthest = 20;
  const std::uint32_t open = task.children - task.ended;
  std::string text = (any && open > 1 ? "one of " : "") + counted(open, "child", "children");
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
