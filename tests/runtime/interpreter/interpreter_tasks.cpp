// The steps of a scenario that concern multi-step tasks.

#include "tests/runtime/interpreter/interpreter.hpp"

namespace muster::runtime::test {

std::optional<Operation> Interpreter::task_operation(Step& step) {
  const std::string& verb = step.verb;
  const std::vector<std::string>& words = step.words;
  const auto as_step = [&](decltype(runtime::Step::action) action) {
    return Command{runtime::Step{job(words.at(0)), words.at(1), std::move(action)}};
  };
  if (verb == "get") return Query{GetStep{job(words.at(0)), words.at(1)}};
  if (verb == "history") return Query{ShowHistory{job(words.at(0)).id}};
  if (verb == "set" || verb == "checkpoint")
    return as_step(SetStep{words.at(2), verb == "checkpoint", step.text("progress")});
  if (verb == "fail-step") {
    const auto backoff = step.duration("backoff");
    return as_step(FailStep{"boom", step.number("attempts").value_or(1), backoff, backoff});
  }
  if (verb == "sleep") return as_step(Sleep{step.duration("for").value_or(Millis{0})});
  if (verb == "expect")
    return as_step(AwaitSignal{step.text("for").value_or(words.at(1)), step.duration("within")});
  if (verb == "spawn") {
    Spawn spawn{{words.at(2), words.at(1), job_options(step)}, step.flag("fail-fast")};
    if (step.flag("undoable")) spawn.undoable = true;
    return as_step(std::move(spawn));
  }
  if (verb == "join") {
    return as_step(Join{step.flag("any"), step.number("skip").value_or(0),
                        step.number("count").value_or(1'000)});
  }
  if (verb == "undo") return as_step(Undo{{words.at(2), "un" + words.at(1), job_options(step)}});
  if (verb == "signal") {
    Signal signal{job(words.at(0)).id, words.at(1), words.size() > 2 ? words[2] : ""};
    if (const auto key = step.text("dedup")) signal.dedup = *key;
    return Command{std::move(signal)};
  }
  if (verb == "rewind") return Command{Rewind{job(words.at(0)).id, words.at(1)}};
  return std::nullopt;
}

std::optional<std::string> Interpreter::task_word(const Reply& reply) {
  std::vector<std::string> items;
  if (const auto* value = std::get_if<StepValue>(&reply))
    return value->bytes.empty() ? "-" : value->bytes;
  if (std::holds_alternative<Spawned>(reply)) return "ok";
  if (const auto* joined = std::get_if<Joined>(&reply)) {
    for (const ChildOutcome& child : joined->children) {
      const bool has_result = child.status == Status::succeeded && !child.text.empty();
      items.push_back(child.name + ':' +
                      (has_result ? child.text : std::string{name(child.status)}));
    }
  } else if (const auto* timeline = std::get_if<Timeline>(&reply)) {
    for (const Event& event : timeline->events) {
      const std::string& whose = event.name.empty() ? event.worker : event.name;
      items.push_back(std::string{name(event.kind)} + (whose.empty() ? "" : ':' + whose));
    }
  } else {
    return std::nullopt;
  }
  return join(items);
}

}  // namespace muster::runtime::test
