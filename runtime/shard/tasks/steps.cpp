#include "runtime/shard/tasks/steps.hpp"

#include <algorithm>
#include <array>

#include "runtime/model/limits.hpp"
#include "runtime/model/overloaded.hpp"
#include "runtime/model/text.hpp"
#include "runtime/shard/jobs/history.hpp"
#include "runtime/shard/jobs/leases.hpp"
#include "runtime/shard/jobs/life_cycle.hpp"
#include "runtime/shard/jobs/payloads.hpp"
#include "runtime/shard/jobs/policy.hpp"
#include "runtime/shard/jobs/retries.hpp"
#include "runtime/shard/tasks/children.hpp"

namespace muster::runtime {
namespace {

/// By the alternatives of `StepRecord::what`.
constexpr auto step_kinds = std::to_array<std::string_view>(
    {"a step", "a sleep", "an await", "a child", "a join", "an undo"});
/// For each alternative of `Step::action`, the kind that records it.
constexpr auto recorded_as = std::to_array<std::size_t>({0, 0, 1, 2, 3, 4, 5});
static_assert(step_kinds.size() == std::variant_size_v<decltype(StepRecord::what)>);
static_assert(recorded_as.size() == std::variant_size_v<decltype(Step::action)>);

std::string key_in_task(JobNumber task) {
  std::string key;
  append_key(key, task);
  return key;
}

std::string with_place(std::string key, std::uint32_t place) {
  for (const int shift : {24, 16, 8, 0}) key += static_cast<char>(place >> shift);
  return key;
}

Task& open_task(Turn& turn, Job& job) {
  if (std::exchange(job.extras.edit().is_task, true))
    return turn.state.tasks.edit_at(job.id.number);
  return turn.state.tasks.insert(job.id.number, {job.id});
}

std::optional<std::string> find_step(State& state, const Job& job, Names names,
                                     std::string_view name) {
  if (!job.extras->is_task) return std::nullopt;
  const StepNumber* number = state.step_numbers.find(step_key(job.id.number, names, name));
  return number != nullptr ? std::optional{step_key(job.id.number, *number)} : std::nullopt;
}

std::optional<Error> check_kind(const StepRecord& record, std::size_t kind) {
  if (record.what.index() == kind) return std::nullopt;
  return Error{ErrorCode::conflict, "'" + printable(record.name) + "' is recorded as " +
                                        std::string{step_kinds.at(record.what.index())} +
                                        ", not as " + std::string{step_kinds.at(kind)}};
}

template <class Kind>
Kind& open_step(StepCall& call, Kind blank = {}) {
  if (call.record == nullptr) call.add(std::move(blank));
  return std::get<Kind>(call.record->what);
}

/// The history shows a step where it got its answer.
void mark_answered(StepCall& call) {
  call.record->when = call.turn.moment();
  call.record->attempt = call.job.attempt;
}

Reply run_step(StepCall& call, SetStep&& set) {
  auto& step = open_step<ValueStep>(call);
  if (set.progress) call.job.progress = clip(*set.progress, limits::progress_bytes);
  if (step.value && !set.overwrite) return StepValue{*step.value};
  mark_answered(call);
  step.checkpoint = set.overwrite;
  return StepValue{step.value.emplace(std::move(set.value))};
}

Reply run_step(StepCall& call, FailStep&& fail) {
  Turn& turn = call.turn;
  Job& job = call.job;
  auto& step = open_step<ValueStep>(call);
  if (std::exchange(step.life, call.task().life) != call.task().life) step.failures = 0;
  ++job.tally.failures;
  const std::string error = "step '" + printable(call.name) + "': " + fail.error;
  if (++step.failures >= fail.attempts || job.at_most_once()) {
    end_attempt(turn, job, Event::Kind::failed, error, std::nullopt);
    return job.status;
  }
  JobOptions policy{.backoff_min = job.options.backoff_min, .backoff_max = job.options.backoff_max};
  if (fail.backoff_min) policy.backoff_min = fail.backoff_min;
  if (fail.backoff_max) policy.backoff_max = fail.backoff_max;
  retry_for_free(turn, job, error,
                 fail.delay ? *fail.delay
                            : backoff_of(policy, turn.queue_of(job), step.failures, turn.random));
  return job.status;
}

Reply run_step(StepCall& call, Sleep&& sleep) {
  const ElapsedTime now = call.turn.now.elapsed;
  const SleepStep& step = open_step(call, SleepStep{sleep.duration, now + sleep.duration});
  if (step.due <= now) return Done{};
  return call.suspend({Wait::For::sleep, call.name}, step.due);
}

Reply run_step(StepCall& call, AwaitSignal&& await) {
  Turn& turn = call.turn;
  std::optional<ElapsedTime> due;
  if (await.within) due = turn.now.elapsed + *await.within;
  AwaitStep& step = open_step(call, AwaitStep{.due = due});
  if (!step.answered) {
    step.signal = std::move(await.signal);  // New code may wait for another.
    std::vector<UnusedSignal>& signals = call.task().signals;
    const auto signal = std::ranges::find(signals, step.signal, &UnusedSignal::name);
    // A worker that is late in asking again must not turn a late signal into a timely one.
    if (signal != signals.end() && (!step.due || signal->arrived <= *step.due)) {
      step.payload = turn.state.read(signal->payload);
      charge(turn.state, step.payload->size());
      drop_payload(turn, signal->payload);
      signals.erase(signal);
    } else if (!step.due || turn.now.elapsed < *step.due) {
      return call.suspend({Wait::For::signal, step.signal}, step.due);
    }
    step.answered = true;
    mark_answered(call);
  }
  return step.payload ? Reply{StepValue{*step.payload}} : Nothing{};
}

Reply run_step(StepCall& call, Undo&& undo) {
  if (call.record != nullptr) return Done{};
  if (call.task().undos.size() >= limits::undos)
    return Error{ErrorCode::too_big, "a task may have " + std::to_string(limits::undos) + " undos"};
  if (!undo.job.options.trace) undo.job.options.trace = call.job.options.trace;
  call.task().undos.push_back(call.add(UndoStep{std::move(undo.job)}));
  return Done{};
}

}  // namespace

Reply apply(Turn& turn, Step&& step) {
  State& state = turn.state;
  auto job = find_held(turn, step.job);
  if (!job) return job.error();
  const Names names = std::holds_alternative<Undo>(step.action) ? Names::undos : Names::steps;
  StepCall call{turn, **job, step.name, nullptr};
  const auto key = find_step(state, call.job, names, step.name);
  const bool reads = key || std::holds_alternative<AwaitSignal>(step.action) ||
                     std::holds_alternative<Join>(step.action);
  if (reads && !turn.budget.allows(Share::answers)) {
    return Error{ErrorCode::unavailable,
                 "too many large steps were asked for at once; nothing was changed"};
  }
  if (key) {
    call.record = &charged(state, state.steps.edit_at(*key));
    if (auto conflict = check_kind(*call.record, recorded_as.at(step.action.index())))
      return *conflict;
  } else if (const Task* task = state.find_task(call.job); task && task->steps >= limits::steps) {
    return Error{ErrorCode::too_big, "a task may have " + std::to_string(limits::steps) +
                                         " steps, its children included"};
  }
  return std::visit([&](auto& action) { return run_step(call, std::move(action)); }, step.action);
}

Reply apply(Turn& turn, Signal&& signal) {
  Job* job = turn.edit_job(signal.job);
  if (job == nullptr) return Error{ErrorCode::no_job, "no such job"};
  if (is_finished(job->status)) {
    return Error{ErrorCode::too_late, "job " + to_string(job->id) + " has finished: it is " +
                                          std::string{name(job->status)}};
  }
  Task& task = open_task(turn, *job);
  if (task.signals.size() >= limits::unused_signals) {
    return Error{ErrorCode::too_big, "the job already has " + std::to_string(task.signals.size()) +
                                         " signals that it has not awaited"};
  }
  note(turn, *job, Event::Kind::signal, signal.payload, signal.name);
  task.signals.push_back(
      {signal.name, store_payload(turn, std::move(signal.payload)), turn.now.elapsed});
  const Wait& wait = job->extras->wait;
  if (wait.what == Wait::For::signal && wait.name == signal.name) enqueue_job(turn, *job);
  return Done{};
}

Reply recorded_value(State& state, const GetStep& get) {
  if (!get.job.fence) return bare_id_error();
  const Job* job = state.find_job(get.job.id);
  if (job == nullptr) return Error{ErrorCode::no_job, "no such job"};
  if (auto refusal = check_holder(*job, get.job)) return *refusal;
  const auto key = find_step(state, *job, Names::steps, get.name);
  if (!key) return Nothing{};
  const StepRecord& record = state.steps.at(*key);
  if (auto conflict = check_kind(record, 0)) return *conflict;
  const std::optional<std::string>& value = std::get<ValueStep>(record.what).value;
  return value ? Reply{StepValue{*value}} : Nothing{};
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

std::string describe_wait(State& state, const Job& job) {
  const Wait& wait = job.extras->wait;
  switch (wait.what) {
    case Wait::For::sleep: return "the end of sleep '" + printable(wait.name) + "'";
    case Wait::For::signal: return "signal '" + printable(wait.name) + "'";
    case Wait::For::any_child:
    case Wait::For::all_children: return describe_join(state, state.tasks.at(job.id.number), wait);
    case Wait::For::redrive: return "a redrive, as it is parked";
    case Wait::For::rewind: return "its later steps to be forgotten";
    case Wait::For::nothing: break;
  }
  return {};
}

Task& StepCall::task() const { return open_task(turn, job); }

StepNumber StepCall::add(decltype(StepRecord::what) what) {
  const Names names = std::holds_alternative<UndoStep>(what) ? Names::undos : Names::steps;
  const StepNumber number = task().steps++;
  turn.state.step_numbers.insert(step_key(job.id.number, names, name), number);
  record = &turn.state.steps.insert(step_key(job.id.number, number),
                                    {name, turn.moment(), job.attempt, std::move(what)});
  return number;
}

Error StepCall::suspend(Wait wait, std::optional<ElapsedTime> due) const {
  note_attempt(turn, job, Event::Kind::suspended, {}, name);
  --job.attempt;
  suspend_job(turn, job, std::move(wait), due);
  std::string reason = describe_wait(turn.state, job);
  job.extras.edit().past.back().event.detail = reason;
  return {ErrorCode::suspended, "the job now waits for " + reason};
}

}  // namespace muster::runtime
