// Every step belongs to a task, and whatever a task waits for can still happen.

#include <algorithm>

#include "runtime/shard/tasks/steps.hpp"
#include "tests/runtime/audit/auditor.hpp"

namespace muster::runtime::test {
namespace {

void audit_steps(Auditor& auditor, const Task& task) {
  const JobNumber job = task.id.number;
  std::uint32_t children = 0;
  std::uint32_t ended = 0;
  std::uint32_t joined = 0;
  for (StepNumber number = 0; number < task.steps; ++number) {
    const auto leads_here = [&](const std::string& key) {
      Auditor::check(auditor.take<StepNumber>('m', key) == number, "a step is found by its keys");
    };
    const auto step = auditor.take<StepRecord>('p', step_key(job, number));
    leads_here(step_key(
        job, std::holds_alternative<UndoStep>(step.what) ? Names::undos : Names::steps, step.name));
    if (const auto* join = std::get_if<JoinStep>(&step.what)) {
      Auditor::check(std::exchange(joined, join->end) == join->begin, "joins leave no gap");
    } else if (const auto* child = std::get_if<ChildStep>(&step.what)) {
      leads_here(step_key(job, Order::spawned, children++));
      if (!child->ending) continue;
      Auditor::check(child->ended_as < task.ended, "the order of ending has no gap");
      leads_here(step_key(job, Order::ended, child->ended_as));
      ++ended;
    }
  }
  Auditor::check(
      children == task.children && ended == task.ended && joined == task.joined && joined <= ended,
      "a task counts its children");
}

void audit_wait(const Wait& wait, const Task& task) {
  switch (wait.what) {
    case Wait::For::sleep: return Auditor::check(wait.timed, "a sleep has a timer");
    case Wait::For::signal:
      return Auditor::check(std::ranges::count(task.signals, wait.name, &UnusedSignal::name) == 0,
                            "no job waits for a signal that it has");
    case Wait::For::any_child:
      Auditor::check(task.ended == task.joined, "a child has woken its parent");
      [[fallthrough]];
    case Wait::For::all_children:
      return Auditor::check(task.ended < task.children, "a join waits for some child");
    case Wait::For::rewind: return Auditor::check(task.has_timer, "a rewind goes on");
    case Wait::For::redrive:
    case Wait::For::nothing: break;
  }
}

}  // namespace

void audit_tasks(Auditor& auditor) {
  const auto tasks = auditor.roots<Task>('a');
  for (const auto& [number, job] : auditor.jobs) {
    Auditor::check(job.extras->is_task == tasks.contains(number),
                   "a job knows whether it is a task");
    audit_wait(job.extras->wait, job.extras->is_task ? tasks.at(number) : Task{});
  }
  for (const auto& [number, task] : tasks) {
    Auditor::check(task.orphan != auditor.jobs.contains(number),
                   "a task knows whether its job is gone");
    const bool has_chores = *task.undo_is_due || task.cancelled < task.cancel_until ||
                            (task.forget_from && !task.undoing);
    Auditor::check(task.has_timer == has_chores && (!task.orphan || task.forget_from),
                   "a chore has a timer");
    if (task.has_timer) auditor.expect_timer(Timer::cleanup, ElapsedTime{}, number);
    for (const UnusedSignal& signal : task.signals) auditor.expect_payload(signal.payload);
    audit_steps(auditor, task);
  }
}

}  // namespace muster::runtime::test
