#include "api/durable/instance.hpp"

#include <spdlog/spdlog.h>

#include <utility>

#include "api/durable/messages.hpp"
#include "api/run.hpp"
#include "runtime/model/text.hpp"

namespace muster::detail::durable {
namespace {

[[noreturn]] void refuse_message(const Context& job, const ActorClass& actor_class,
                                 const std::string& why) {
  std::string names;
  for (const ActorClass::Message& message : actor_class.messages)
    names.append(names.empty() ? "" : ", ").append(message.name);
  refuse_body(job, Fatal{why + "; " + unqualified_name(*actor_class.type) + " takes " + names});
}

}  // namespace

void Instance::handle(const std::shared_ptr<LeasedRun>& run) {
  std::shared_ptr<TaskServices> services = hosting_->services;
  while (const std::shared_ptr<actors::Attempt> attempt = run->begin()) {
    if (attempt->grant().state->follows && services == hosting_->services)
      services = services_for_previews(run);
    take_turn(*run, *attempt, services);
  }
}

void Instance::passivate() {
  const std::unique_ptr<ActorObject> leaving = std::move(object_);
  try {
    if (leaving) leaving->on_passivate();
  } catch (...) {
    spdlog::warn("actor={} queue={} threw as it was passivated: {}", runtime::printable(key_),
                 runtime::printable(hosting_->queue()),
                 runtime::printable(current_failure().error, 500));
  }
}

void Instance::take_turn(LeasedRun& run, actors::Attempt& attempt,
                         const std::shared_ptr<TaskServices>& services) {
  runtime::ActorChange change;
  std::string blank;
  bool is_touched = false;
  const auto handler = [&](const Context& job, std::string_view body) {
    const ActorClass::Message& message = find_handler(job, body);
    Turn turn{job, *hosting_};
    if (!attempt.grant().state->follows) catch_up(run, turn);
    if (!object_) activate(turn);
    object_->turn_ = &turn;
    is_touched = true;
    try {
      std::string reply = message.handle(*object_, body);
      change = change_by(turn);
      if (change.forget) blank = *turn.blank();
      return reply;
    } catch (const UndecodableMessage& undecodable) {
      object_->turn_ = nullptr;
      is_touched = false;
      refuse_message(job, hosting_->actor_class,
                     "the message " + message.name + " does not decode: " + undecodable.error);
    }
  };
  actors::Outcome outcome = run_handler(std::cref(handler), attempt, services);
  if (is_touched) object_->turn_ = nullptr;

  if (std::holds_alternative<actors::Finished>(outcome) && (change.state || change.forget)) {
    state_ = change.state;
    encoded_ = change.state ? *change.state : std::move(blank);
    version_ = {attempt.grant().id.number, attempt.grant().fence};
  } else if (is_touched && std::holds_alternative<actors::Failed>(outcome)) {
    object_.reset();
  } else if (is_touched && !std::holds_alternative<actors::Finished>(outcome)) {
    roll_back();
  }
  run.end(std::move(outcome), std::move(change), state_ ? state_->size() : 0);
}

/// Leaves the message's value in `body`.
const ActorClass::Message& Instance::find_handler(const Context& job,
                                                  std::string_view& body) const {
  if (key_.empty()) throw Fatal{"a message needs a KEY, which names its actor"};
  const ActorClass& actor_class = hosting_->actor_class;
  const std::optional<Envelope> envelope = open_envelope(body);
  for (const ActorClass::Message& message : actor_class.messages) {
    if (!envelope || message.name != envelope->name) continue;
    body = envelope->value;
    return message;
  }
  refuse_message(job, actor_class,
                 envelope ? "there is no message " + in_quotes(envelope->name)
                          : R"(the body is not {"NAME": VALUE})");
}

void Instance::catch_up(LeasedRun& run, const Turn& turn) {
  runtime::GrantedState granted = run.take_state();
  if (granted.withheld && granted.version == version_) return;
  if (granted.withheld) {
    // Only the holder of the lease can change it, so it is still that version.
    try {
      const runtime::Query query = runtime::GetState{hosting_->queue(), key_};
      if (auto state = hosting_->client->ask<runtime::StepValue>(query))
        granted.value = std::move(state->bytes);
    } catch (const Error&) {
      turn.journal().release();
    }
  }
  if (granted.value != state_) object_.reset();
  state_ = std::move(granted.value);
  version_ = granted.version;
}

void Instance::activate(const Turn& turn) {
  std::unique_ptr<ActorObject> object = hosting_->actor_class.make();
  object->key_ = key_;
  try {
    object->load_state(state_);
  } catch (const Error& error) {
    turn.journal().park("the state of " + in_quotes(key_) + " does not decode as that of a " +
                        unqualified_name(*hosting_->actor_class.type) + ": " + error.what());
  }
  encoded_ = object->save_state();
  object->on_activate();
  if (object->save_state() != encoded_)
    throw Fatal{"on_activate has changed the state, which only the handler of a message can do"};
  object_ = std::move(object);
}

runtime::ActorChange Instance::change_by(Turn& turn) const {
  runtime::ActorChange change = turn.take_change();
  std::string state = object_->save_state();
  if (state == (turn.blank() ? *turn.blank() : encoded_)) return change;
  change.state = std::move(state);
  change.forget = false;
  return change;
}

void Instance::roll_back() {
  try {
    object_->load_state(state_);
  } catch (...) {
    object_.reset();  // The next turn meets the error again, and reports it.
  }
}

/// A preview has no lease until the message before it is stored, and its state may never be. So it
/// must do nothing that shows before then.
std::shared_ptr<TaskServices> Instance::services_for_previews(
    const std::shared_ptr<LeasedRun>& run) const {
  auto services = std::make_shared<TaskServices>(
      [run, link = hosting_->services->link](const actors::Attempt& attempt,
                                             const std::vector<StepRequest>& requests) {
        run->await_lease(attempt);
        return link(attempt, requests);
      });
  services->before_action = [run](const actors::Attempt& attempt) { run->await_lease(attempt); };
  return services;
}

}  // namespace muster::detail::durable
