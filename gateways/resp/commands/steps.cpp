// The commands of multi-step tasks.

#include <array>

#include "gateways/resp/commands/new_job.hpp"
#include "gateways/resp/table.hpp"
#include "runtime/model/overloaded.hpp"

namespace muster::resp {
namespace {

using namespace runtime;

constexpr Overloaded as_value{
    [](Response& response, Nothing) { response.out.null_bulk(); },
    [](Response& response, const StepValue& value) { response.out.bulk(value.bytes); }};

/// Reads `token name`.
Step read_step(Arguments& arguments) {
  return {.job = arguments.job_ref(), .name = arguments.name("the step's name")};
}

Plan get_step(Arguments& arguments, const Host& /*host*/) {
  return ask(Query{GetStep{arguments.job_ref(), arguments.name("the step's name")}}, as_value);
}

template <bool overwrite>
Plan set_step(Arguments& arguments, const Host& /*host*/) {
  Step step = read_step(arguments);
  SetStep set{std::string{arguments.text("the value")}, overwrite};
  while (arguments.accept("PROGRESS")) set.progress = arguments.text("PROGRESS");
  step.action = std::move(set);
  if (!overwrite) return ask(Command{std::move(step)}, as_value);
  return ask(Command{std::move(step)},
             [](Response& response, const StepValue&) { response.out.ok(); });
}

Plan fail_step(Arguments& arguments, const Host& /*host*/) {
  Step step = read_step(arguments);
  FailStep fail{.attempts =
                    static_cast<std::uint32_t>(arguments.number("attempts", 1, UINT32_MAX))};
  while (arguments.more()) {
    if (arguments.accept("ERROR")) {
      fail.error = arguments.text("ERROR");
    } else if (arguments.accept("DELAY")) {
      fail.delay = arguments.duration("DELAY");
    } else if (arguments.accept("BACKOFF")) {
      fail.backoff_min = arguments.duration("the shortest BACKOFF");
      fail.backoff_max = arguments.duration("the longest BACKOFF");
    } else {
      arguments.refuse_unknown();
    }
  }
  step.action = std::move(fail);
  return ask(Command{std::move(step)}, as_status);
}

Plan sleep(Arguments& arguments, const Host& /*host*/) {
  Step step = read_step(arguments);
  step.action = Sleep{arguments.duration("the sleep")};
  return ask(Command{std::move(step)}, as_ok);
}

Plan await(Arguments& arguments, const Host& /*host*/) {
  Step step = read_step(arguments);
  AwaitSignal await{.signal = step.name};
  while (arguments.more()) {
    if (arguments.accept("FOR")) {
      await.signal = arguments.name("FOR");
    } else if (arguments.accept("WITHIN")) {
      await.within = arguments.duration("WITHIN");
    } else {
      arguments.refuse_unknown();
    }
  }
  step.action = std::move(await);
  return ask(Command{std::move(step)}, as_value);
}

Plan signal(Arguments& arguments, const Host& /*host*/) {
  Signal command{.job = arguments.job_id(), .name = arguments.name("the signal's name")};
  if (arguments.more()) command.payload = arguments.text("the payload");
  return ask(Command{std::move(command)}, as_ok);
}

Plan spawn(Arguments& arguments, const Host& /*host*/) {
  Step step = read_step(arguments);
  Spawn spawn{.job = read_new_job(arguments)};
  while (arguments.more()) {
    if (arguments.accept("FAILFAST")) {
      spawn.fail_fast = true;
    } else if (!accept_job_option(arguments, spawn.job.options)) {
      arguments.refuse_unknown();
    }
  }
  const bool keyed = !spawn.job.options.scheduling->key.empty();
  step.action = std::move(spawn);
  Plan plan = ask(Command{std::move(step)}, [](Response& response, const Spawned& child) {
    response.out.simple(to_string(child.id));
  });
  return keyed ? by_itself(std::move(plan)) : std::move(plan);
}

Plan join(Arguments& arguments, const Host& /*host*/) {
  Step step = read_step(arguments);
  Join join;
  while (arguments.more()) {
    if (arguments.accept("ANY")) {
      join.any = true;
    } else if (arguments.accept("SKIP")) {
      join.skip = static_cast<std::uint32_t>(arguments.number("SKIP", 0, UINT32_MAX));
    } else if (arguments.accept("COUNT")) {
      join.count = arguments.count("COUNT");
    } else {
      arguments.refuse_unknown();
    }
  }
  step.action = join;
  return ask(Command{std::move(step)}, [](Response& response, const Joined& joined) {
    Writer& out = response.out;
    out.array(joined.children.size());
    for (const ChildOutcome& child : joined.children) {
      out.array(4);
      out.bulk(child.name);
      out.bulk(to_string(child.id));
      out.bulk(name(child.status));
      out.bulk(child.text);
    }
  });
}

Plan undo(Arguments& arguments, const Host& /*host*/) {
  Step step = read_step(arguments);
  Undo undo{read_new_job(arguments)};
  while (accept_job_option(arguments, undo.job.options)) continue;
  step.action = std::move(undo);
  return ask(Command{std::move(step)}, as_ok);
}

constexpr auto any = CommandSpec::any;
constexpr auto commands = std::to_array<CommandSpec>({
    {"STEPGET", 2, 2, get_step, "token name", "Read the value of a step or a checkpoint"},
    {"STEPSET", 3, 5, set_step<false>, "token name value [PROGRESS text]",
     "Record a step's value; the first write wins"},
    {"CHECKPOINT", 3, 5, set_step<true>, "token name value [PROGRESS text]",
     "Record how far a loop has come; the last write wins"},
    {"STEPFAIL", 3, any, fail_step, "token name attempts [ERROR text] [DELAY d] [BACKOFF d d]",
     "Fail an attempt, using one of the step's attempts and none of the job's"},
    {"SLEEP", 3, 3, sleep, "token name duration", "Sleep without holding a worker"},
    {"AWAIT", 2, any, await, "token name [FOR signal] [WITHIN d]", "Wait for a signal"},
    {"SIGNAL", 2, 3, signal, "id signal [payload]", "Send a signal to a job"},
    {"SPAWN", 4, any, spawn, "token name queue body [FAILFAST] [option...]", "Start a child"},
    {"JOIN", 2, any, join, "token name [ANY] [SKIP n] [COUNT n]", "Wait for children"},
    {"UNDO", 4, any, undo, "token name queue body [option...]",
     "Register a job to run if the task dies or is cancelled"},
});

}  // namespace

constexpr CommandGroup step_commands{"steps", commands};

}  // namespace muster::resp
