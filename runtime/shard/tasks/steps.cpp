#include "runtime/shard/tasks/steps.hpp"

#include <array>

#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"
#include "runtime/shard/jobs/leases.hpp"
#include "runtime/shard/jobs/policy.hpp"
#include "runtime/shard/jobs/retries.hpp"
#include "runtime/shard/tasks/children.hpp"
#include "runtime/shard/tasks/entries.hpp"
#include "runtime/shard/tasks/maps.hpp"
#include "runtime/shard/tasks/waits.hpp"

namespace muster::runtime {
namespace {

/// For each alternative of `Step::action`, the kind that records it.
constexpr auto recorded_as = std::to_array({StepKind::value, StepKind::value, StepKind::sleep,
                                            StepKind::await, StepKind::child, StepKind::join,
                                            StepKind::undo, StepKind::first, StepKind::map});
static_assert(recorded_as.size() == std::variant_size_v<decltype(Step::action)>);

Reply run_step(StepCall& call, SetStep&& set) {
  if (set.progress) call.job.progress = clip(*set.progress, limits::progress_bytes);
  record_value(call, set.value, set.overwrite);
  return StepValue{call.open<ValueStep>().value.value_or("")};
}

Reply run_step(StepCall& call, FailStep&& fail) {
  ++call.job.tally.failures;
  const std::string error = error_of_step(call.name, fail.error);
  if (const auto pause = count_failure(call, fail)) {
    retry_for_free(call.turn, call.job, error, *pause);
  } else {
    end_attempt(call.turn, call.job, Event::Kind::failed, error, std::nullopt);
  }
  return call.job.status;
}

Reply run_step(StepCall& call, Sleep&& sleep) {
  const ElapsedTime now = call.turn.now.elapsed;
  const SleepStep& step = call.open(SleepStep{sleep.duration, now + sleep.duration});
  if (step.due <= now) return Done{};
  return call.suspend({Wait::For::sleep, call.name}, step.due);
}

Reply run_step(StepCall& call, AwaitSignal&& await) {
  const WaitFor wait{call.name, WaitFor::Kind::await, {await.signal}, false, false, await.within};
  const Outlook outlook = settle_waits(call.turn, call.job, {&wait, 1});
  if (outlook.answered == nullptr)
    return call.suspend({Wait::For::signal, std::move(await.signal)}, outlook.due);
  const std::optional<std::string>& payload = std::get<AwaitStep>(outlook.answered->what).payload;
  return payload ? Reply{StepValue{*payload}} : Nothing{};
}

Reply run_step(StepCall& call, First&& first) {
  const WaitFor wait{call.name, WaitFor::Kind::first, std::move(first.signals), first.child,
                     false,     first.within};
  if (auto refusal = check_wait(call.turn.state, call.job, wait)) return *refusal;
  const Outlook outlook = settle_waits(call.turn, call.job, {&wait, 1});
  if (outlook.answered == nullptr) return suspend_for(call.turn, call.job, {&wait, 1}, outlook, {});
  return entry_of(call.turn.state, call.task(), *outlook.answered, Values::whole);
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
  const StepKind kind = recorded_as.at(step.action.index());
  StepCall call{turn, **job, step.name, nullptr};
  const auto key =
      find_step(state, call.job, step.name, kind == StepKind::undo ? Names::undos : Names::steps);
  if (key || kind == StepKind::await || kind == StepKind::join || kind == StepKind::first) {
    if (auto refusal = check_may_read_steps(turn)) return *refusal;
  }
  if (key) call.record = &charged(state, state.steps.edit_at(*key));
  if (auto refusal = key ? check_kind(step.name, kind_of(*call.record), kind)
                         : check_room_for_steps(state, call.job, 1))
    return *refusal;
  return std::visit([&](auto& action) { return run_step(call, std::move(action)); }, step.action);
}

Reply recorded_value(State& state, const GetStep& get) {
  auto job = find_held(state, get.job);
  if (!job) return job.error();
  const auto key = find_step(state, **job, get.name);
  if (!key) return Nothing{};
  const StepRecord& record = state.steps.at(*key);
  if (auto conflict = check_kind(get.name, kind_of(record), StepKind::value)) return *conflict;
  const std::optional<std::string>& value = std::get<ValueStep>(record.what).value;
  return value ? Reply{StepValue{*value}} : Nothing{};
}

bool record_value(StepCall& call, std::string& value, bool overwrite) {
  auto& step = call.open<ValueStep>();
  if (step.value && !overwrite) return false;
  call.mark_answered();
  step.checkpoint = overwrite;
  step.value = std::move(value);
  step.failure = {};
  return true;
}

std::optional<Millis> count_failure(StepCall& call, const FailStep& fail) {
  const Job& job = call.job;
  auto& step = call.open<ValueStep>();
  if (std::exchange(step.life, call.task().life) != call.task().life) step.failures = 0;
  if (++step.failures >= fail.attempts || job.at_most_once()) return std::nullopt;
  if (fail.delay) return fail.delay;
  JobOptions policy{.backoff_min = job.options.backoff_min, .backoff_max = job.options.backoff_max};
  if (fail.backoff_min) policy.backoff_min = fail.backoff_min;
  if (fail.backoff_max) policy.backoff_max = fail.backoff_max;
  return backoff_of(policy, call.turn.queue_of(job), step.failures, call.turn.random);
}

std::string error_of_step(std::string_view name, std::string_view error) {
  return ("step '" + printable(name) + "': ").append(error);
}

}  // namespace muster::runtime
