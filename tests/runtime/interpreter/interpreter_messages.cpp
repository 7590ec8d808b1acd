// The steps of a scenario that are about declared queues and their messages.

#include <array>
#include <stdexcept>

#include "tests/runtime/interpreter/interpreter.hpp"

namespace muster::runtime::test {
namespace {

QueueChange change_of(Step& step) {
  QueueChange change{.delay = step.duration("delay"),
                     .life = step.duration("life"),
                     .max_bytes = step.number("max-bytes")};
  if (step.flag("by-content")) change.dedup_by_content = true;
  if (step.flag("by-group")) change.dedup_by_group = true;
  if (const auto tag = step.text("tag")) change.tags.set.push_back({*tag, ""});
  for (const auto& [name, value] : std::exchange(step.options, {})) {
    if (auto error = parse_setting(change.settings, name, value))
      throw std::invalid_argument{error->message};
  }
  return change;
}

Message message_from(Step& step) {
  const std::string& body = step.words.at(1);
  Message message{.group = step.text("group").value_or(""),
                  .dedup = step.text("dedup").value_or(""),
                  .digest = body,
                  .delay = step.duration("delay"),
                  .bytes = static_cast<std::uint32_t>(body.size())};
  if (const auto value = step.text("attribute")) message.attributes = {{"n", "String", *value}};
  return message;
}

}  // namespace

std::optional<Operation> Interpreter::message_operation(Step& step) {
  const std::string& verb = step.verb;
  const std::string& subject = step.words.at(0);
  const auto act = [&](MessageCommand::Action action) {
    return Operation{Command{MessageCommand{subject, std::move(action)}}};
  };
  if (verb == "declare") return act(DeclareQueue{step.flag("fifo"), change_of(step)});
  if (verb == "amend") return act(AmendQueue{change_of(step)});
  if (verb == "purge") return act(PurgeQueue{});
  if (verb == "undeclare") return act(DeleteQueue{});
  if (verb == "settle") return act(DeleteMessage{job(step.words.at(1))});
  if (verb == "hide")
    return act(SetVisibility{job(step.words.at(1)), step.duration("for").value_or(Millis{0})});
  if (verb == "receive-again") return act(RepeatReceive{step.words.at(1), defaults::visibility});
  if (verb == "send")
    return Command{Add{{subject, step.words.at(1), {.message = message_from(step)}}}};
  if (verb == "receive") {
    return Fetch{{.queues = {subject},
                  .count = step.number("count").value_or(1),
                  .duration = step.duration("lease"),
                  .receive = Receive{step.text("name").value_or("")}},
                 step.duration("wait").value_or(Millis{0})};
  }
  if (verb == "publish") {
    return Command{TopicCommand{
        AddRecord{.topic = subject, .body = step.words.at(1), .message = message_from(step)}}};
  }
  if (verb == "declare-topic") return Command{TopicCommand{DeclareTopic{subject}}};
  if (verb == "undeclare-topic")
    return Command{TopicCommand{DeclareTopic{subject, DeclareTopic::Action::remove}}};
  return std::nullopt;
}

std::optional<std::string> Interpreter::inspect_messages(Step& step) {
  const std::string& verb = step.verb;
  if (verb == "message") {
    const Grant& grant = grants_.at(step.words.at(0)).back();
    const Message& message = *grant.message;
    std::vector<std::string> words{"receive", std::to_string(message.receives)};
    for (const Attribute& attribute : message.attributes) words.push_back(attribute.value);
    if (!message.source.empty()) words.push_back("from " + message.source);
    if (message.id != grants_.at(step.words.at(0)).front().id) words.emplace_back("anew");
    return join(words);
  }
  if (verb == "move") {
    const Reply reply = rig_->ask(MessageCommand{
        step.words.at(0), StartMove{step.text("to").value_or(""), step.number("rate")}});
    return std::holds_alternative<Count>(reply) ? "ok" : word(reply);
  }
  if (verb != "moves" && verb != "stop-move") return std::nullopt;
  const auto queue = std::get<QueueInfo>(rig_->ask(ShowQueue{step.words.at(0)}));
  const MoveTask& task = queue.declared->moves.at(0);
  if (verb == "stop-move")
    return word(rig_->ask(MessageCommand{queue.name, CancelMove{task.number}}));
  constexpr std::array states{"running", "completed", "cancelled", "failed"};
  return join({states.at(static_cast<std::size_t>(task.state)), std::to_string(task.moved), "of",
               std::to_string(task.wanted)});
}

}  // namespace muster::runtime::test
