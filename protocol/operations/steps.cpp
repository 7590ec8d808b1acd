#include "protocol/operations/steps.hpp"

#include <array>

#include "protocol/operations/new_job.hpp"
#include "protocol/table.hpp"

namespace muster::protocol {
namespace {

using runtime::Done;
using runtime::StepValue;

/// `token name`.
void token_and_name(Parameters& in, auto& step) {
  in.token(step.job);
  in.argument<Name>("name", "the step's name", step.name);
}

template <class Action>
Submission submit_step(StepOf<Action>& step) {
  return to_operation(runtime::Step{step.job, std::move(step.name), std::move(step.action)});
}

void value_to_set(Parameters& in, StepOf<runtime::SetStep>& step) {
  token_and_name(in, step);
  in.argument<Payload>("value", "the value", step.action.value);
  in.option<Text>("PROGRESS text", step.action.progress);
}

void reply_value(ReplyVisitor& out, StepValue& value) { out.payload("value", value.bytes); }

constexpr AnySpec of_worker(AnySpec spec) {
  spec.roles = workers;
  spec.scope = Scope::named;
  spec.repeatable = true;  // Each step is recorded under its name.
  return spec;
}

}  // namespace

constexpr Spec<runtime::GetStep, std::optional<StepValue>> get_step{
    of_worker({.command = "STEPGET",
               .summary = "Read the value of a step or a checkpoint",
               .route = {"getStep", "GET /leases/{token}/steps/{name}"},
               .absence = {"step", /*as_bulk=*/true}}),
    token_and_name, reply_value};

constexpr Spec<StepOf<runtime::SetStep>, StepValue> set_step{
    of_worker({.command = "STEPSET",
               .summary = "Record a step's value; the first write wins",
               .route = {"setStep", "PUT /leases/{token}/steps/{name}"}}),
    value_to_set, reply_value, submit_step};

constexpr Spec<StepOf<runtime::SetStep>, Done> set_checkpoint{
    of_worker({.command = "CHECKPOINT",
               .summary = "Record how far a loop has come; the last write wins",
               .route = {"checkpoint", "POST /leases/{token}/steps/{name}/checkpoint"}}),
    value_to_set, reply_ok, [](StepOf<runtime::SetStep>& step) {
      step.action.overwrite = true;
      return submit_step(step);
    }};

constexpr Spec<StepOf<runtime::FailStep>, runtime::Status> fail_step{
    of_worker({.command = "STEPFAIL",
               .summary = "Fail an attempt, using one of the step's attempts and none of the job's",
               .route = {"failStep", "POST /leases/{token}/steps/{name}/fail"}}),
    [](Parameters& in, StepOf<runtime::FailStep>& step) {
      token_and_name(in, step);
      in.argument<Number<1, UINT32_MAX>>("attempts", "attempts", step.action.attempts);
      in.option<Text>("ERROR text", step.action.error);
      in.option<Duration>("DELAY d", step.action.delay);
      in.option<Backoff>("BACKOFF d d", step.action);
    },
    reply_status, submit_step};

constexpr Spec<StepOf<runtime::Sleep>, Done> sleep_step{
    of_worker({.command = "SLEEP",
               .summary = "Sleep without holding a worker",
               .route = {"sleep", "POST /leases/{token}/steps/{name}/sleep"}}),
    [](Parameters& in, StepOf<runtime::Sleep>& step) {
      token_and_name(in, step);
      in.argument<Duration>("duration", "the sleep", step.action.duration);
    },
    reply_ok, submit_step};

constexpr Spec<StepOf<runtime::AwaitSignal>, std::optional<StepValue>> await_signal{
    of_worker({.command = "AWAIT",
               .summary = "Wait for a signal",
               .route = {"awaitSignal", "POST /leases/{token}/steps/{name}/await"},
               .absence = {.as_bulk = true}}),
    [](Parameters& in, StepOf<runtime::AwaitSignal>& step) {
      token_and_name(in, step);
      in.option<Name>("FOR signal", step.action.signal);
      in.option<Duration>("WITHIN d", step.action.within);
    },
    [](ReplyVisitor& out, StepValue& value) { out.payload("payload", value.bytes); },
    [](StepOf<runtime::AwaitSignal>& step) {
      if (step.action.signal.empty()) step.action.signal = step.name;
      return submit_step(step);
    }};

constexpr Spec<runtime::Signal, Done> signal_job{
    {.command = "SIGNAL",
     .summary = "Send a signal to a job",
     .roles = producers,
     .scope = Scope::named,
     .route = {"signalJob", "POST /jobs/{id}/signals/{signal}"}},
    [](Parameters& in, runtime::Signal& signal) {
      in.job(signal.job);
      in.argument<Name>("signal", "the signal's name", signal.name);
      in.argument<Payload>("payload", "the payload", signal.payload).optional();
    },
    reply_ok};

constexpr Spec<StepOf<runtime::Spawn>, runtime::Spawned> spawn_child{
    of_worker(
        {.command = "SPAWN",
         .summary = "Start a child",
         .route = {"spawnChild", "POST /leases/{token}/steps/{name}/spawn", /*creates=*/true}}),
    [](Parameters& in, StepOf<runtime::Spawn>& step) {
      token_and_name(in, step);
      queue_and_body(in, step.action.job);
      in.flag("FAILFAST", step.action.fail_fast);
      job_options(in, step.action.job.options);
    },
    [](ReplyVisitor& out, runtime::Spawned& child) { out.word("id", child.id); }, submit_step};

constexpr Spec<StepOf<runtime::Join>, runtime::Joined> join_children{
    of_worker({.command = "JOIN",
               .summary = "Wait for children",
               .route = {"joinChildren", "POST /leases/{token}/steps/{name}/join"}}),
    [](Parameters& in, StepOf<runtime::Join>& step) {
      token_and_name(in, step);
      in.flag("ANY", step.action.any);
      in.option<Number<0, UINT32_MAX>>("SKIP n", step.action.skip);
      in.option<HowMany>("COUNT n", step.action.count);
    },
    [](ReplyVisitor& out, runtime::Joined& joined) {
      out.list("children", joined.children, [](ReplyVisitor& item, runtime::ChildOutcome& child) {
        item.tuple();
        item.field("name", child.name);
        item.field("id", child.id);
        item.field("status", child.status);
        item.outcome(child.status, child.text, child.text);
      });
    },
    submit_step};

constexpr Spec<StepOf<runtime::Undo>, Done> add_undo{
    of_worker({.command = "UNDO",
               .summary = "Register a job to run if the task dies or is cancelled",
               .route = {"addUndo", "POST /leases/{token}/steps/{name}/undo"}}),
    [](Parameters& in, StepOf<runtime::Undo>& step) {
      token_and_name(in, step);
      queue_and_body(in, step.action.job);
      job_options(in, step.action.job.options);
    },
    reply_ok, submit_step};

constexpr auto step_specs = std::to_array<const AnySpec*>(
    {&get_step, &set_step, &set_checkpoint, &fail_step, &sleep_step, &await_signal, &signal_job,
     &spawn_child, &join_children, &add_undo});
constexpr Group step_operations{"steps", step_specs};

}  // namespace muster::protocol
