#include "runtime/shard/tasks/step_rows.hpp"

#include <array>

#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"
#include "runtime/shard/jobs/history.hpp"
#include "runtime/shard/jobs/life_cycle.hpp"
#include "runtime/shard/tasks/streams.hpp"
#include "runtime/shard/tasks/waits.hpp"

namespace muster::runtime {
namespace {

std::string described(StepKind kind) {
  static constexpr auto kinds = std::to_array<std::string_view>(
      {"a step", "a sleep", "an await", "a child", "a join", "an undo", "a first", "a map"});
  static_assert(kinds.size() == std::variant_size_v<decltype(StepRecord::what)>);
  return std::string{kinds.at(static_cast<std::size_t>(kind))};
}

}  // namespace

std::string key_in_task(JobNumber task) {
  std::string key;
  append_key(key, task);
  return key;
}

std::string with_place(std::string key, std::uint32_t place) {
  for (const int shift : {24, 16, 8, 0}) key += static_cast<char>(place >> shift);
  return key;
}

std::string step_key(JobNumber task, StepNumber step) {
  return with_place(key_in_task(task), step);
}

std::string step_key(JobNumber task, Names names, std::string_view name) {
  return (key_in_task(task) += static_cast<char>(names)).append(name);
}

std::string step_key(JobNumber task, Order order, std::uint32_t place) {
  return with_place(key_in_task(task) += static_cast<char>(order), place);
}

Task& open_task(Turn& turn, Job& job) {
  if (std::exchange(job.extras.edit().is_task, true))
    return turn.state.tasks.edit_at(job.id.number);
  return turn.state.tasks.insert(job.id.number, {job.id});
}

Task* task_of(State& state, const JobId& id) {
  const Task* task = state.tasks.find(id.number);
  return task != nullptr && task->id == id ? state.tasks.edit(id.number) : nullptr;
}

std::optional<std::string> find_step(State& state, const Job& job, std::string_view name,
                                     Names names) {
  if (!job.extras->is_task) return std::nullopt;
  const StepNumber* number = state.step_numbers.find(step_key(job.id.number, names, name));
  return number != nullptr ? std::optional{step_key(job.id.number, *number)} : std::nullopt;
}

std::optional<Error> check_kind(std::string_view name, StepKind recorded, StepKind asked) {
  if (recorded == asked || (recorded == StepKind::map && asked == StepKind::join))
    return std::nullopt;
  return Error{ErrorCode::conflict, "'" + printable(name) + "' is recorded as " +
                                        described(recorded) + ", not as " + described(asked)};
}

std::optional<Error> check_room_for_steps(State& state, const Job& job, std::size_t more) {
  const Task* task = state.find_task(job);
  if (task == nullptr || task->steps + more <= limits::steps) return std::nullopt;
  return Error{ErrorCode::too_big, "a task may have " + std::to_string(limits::steps) +
                                       " steps, its children included"};
}

std::optional<Error> check_may_read_steps(const Turn& turn) {
  if (turn.budget.allows(Share::answers)) return std::nullopt;
  return Error{ErrorCode::unavailable,
               "too many large steps were asked for at once; nothing was changed"};
}

StepNumber StepCall::add(decltype(StepRecord::what) what) {
  const Names names = std::holds_alternative<UndoStep>(what) ? Names::undos : Names::steps;
  Task& row = task();
  const StepNumber number = row.steps++;
  settle_writes(row);
  turn.state.step_numbers.insert(step_key(job.id.number, names, name), number);
  record = &turn.state.steps.insert(step_key(job.id.number, number),
                                    {name, turn.moment(), job.attempt, std::move(what)});
  return number;
}

void StepCall::mark_answered() const {
  record->when = turn.moment();
  record->attempt = job.attempt;
  settle_writes(task());
}

Error StepCall::suspend(Wait wait, std::optional<ElapsedTime> due) const {
  note_attempt(turn, job, Event::Kind::suspended, {}, name);
  --job.attempt;
  settle_writes(task());
  suspend_job(turn, job, std::move(wait), due);
  std::string reason = describe_wait(turn.state, job);
  job.extras.edit().past.back().event.detail = reason;
  return {ErrorCode::suspended, "the job now waits for " + reason};
}

StepCall call_step(Turn& turn, Job& job, const std::string& name) {
  const auto key = find_step(turn.state, job, name);
  return {turn, job, name, key ? &turn.state.steps.edit_at(*key) : nullptr};
}

}  // namespace muster::runtime
