#include "protocol/operations/steps.hpp"

#include <array>

#include "protocol/operations/journal.hpp"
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

void reply_first(ReplyVisitor& out, runtime::StepEntry& entry) {
  using State = runtime::StepEntry::State;
  out.tuple();
  out.field("outcome", entry.state);
  if (entry.state == State::timeout) return;
  out.field("name", entry.winner, {.sometimes = true});
  std::string& value = entry.value ? *entry.value : entry.value.emplace();
  if (entry.state == State::signal || out.describes())
    out.field("payload", value, {.type = Leaf::Type::payload, .sometimes = true});
  if (entry.state != State::signal) out.field("id", value, {.sometimes = true});
}

void item_of_map(Parameters& in, runtime::MapItems::Item& item) {
  in.argument<Payload>("body", "the body", item.body);
}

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
      failure_of_step(in, step.action);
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

constexpr Spec<StepOf<runtime::First>, runtime::StepEntry> first_step{
    of_worker({.command = "FIRST",
               .summary = "Wait for the first of some signals, a child's end and a timeout",
               .route = {"awaitFirst", "POST /leases/{token}/steps/{name}/first"}}),
    [](Parameters& in, StepOf<runtime::First>& step) {
      token_and_name(in, step);
      in.option<Name>("SIGNAL s", step.action.signals).many();
      in.flag("CHILD", step.action.child);
      in.option<Duration>("WITHIN d", step.action.within);
    },
    reply_first, submit_step};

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
      in.option<Name>("DEDUP key", signal.dedup);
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
      in.option<Flag>("UNDOABLE", step.action.undoable);
      job_options(in, step.action.job.options);
    },
    [](ReplyVisitor& out, runtime::Spawned& child) { out.word("id", child.id); }, submit_step};

constexpr Spec<StepOf<runtime::MapItems>, runtime::Count> map_items{
    of_worker({.command = "MAP",
               .summary = "Add items to a map, which runs a child for each, so many at a time",
               .route = {"mapItems", "POST /leases/{token}/steps/{name}/map"},
               .runs_alone = true}),
    [](Parameters& in, StepOf<runtime::MapItems>& step) {
      runtime::MapItems& map = step.action;
      token_and_name(in, step);
      in.queue(map.job.queue);
      in.objects<item_of_map>("ITEM", map.items);
      in.option<Number<0, UINT32_MAX>>("FROM n", map.first);
      in.option<Number<1, UINT32_MAX>>("PARALLEL n", map.parallel);
      in.flag("FAILFAST", map.fail_fast);
      in.flag("UNDOABLE", map.undoable);
      job_options(in, map.job.options);
    },
    reply_count, submit_step};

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
      out.list("children", joined.children, reply_child);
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
    {&get_step, &set_step, &set_checkpoint, &fail_step, &sleep_step, &await_signal, &first_step,
     &signal_job, &spawn_child, &map_items, &join_children, &add_undo});
constexpr Group step_operations{"steps", step_specs};

}  // namespace muster::protocol
