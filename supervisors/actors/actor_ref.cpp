#include "muster/supervisors/actor_ref.hpp"

#include <caf/actor.hpp>
#include <caf/error.hpp>
#include <caf/exit_reason.hpp>
#include <caf/mailbox_element.hpp>
#include <caf/make_message.hpp>
#include <caf/sec.hpp>
#include <caf/system_messages.hpp>
#include <utility>

#include "muster/supervisors/reasons.hpp"
#include "muster/supervisors/spec.hpp"

namespace muster::supervisors {
namespace {

void send_exit(const caf::actor& actor, caf::error reason) {
  actor->enqueue(nullptr, caf::make_message_id(),
                 caf::make_message(caf::exit_msg{nullptr, std::move(reason)}), nullptr);
}

}  // namespace

ActorRef::ActorRef(const caf::actor& actor)
    : actor_(actor ? std::make_shared<const caf::actor>(actor) : nullptr) {}

caf::actor ActorRef::get() const { return actor_ ? *actor_ : caf::actor{}; }

std::uint64_t ActorRef::id() const { return actor_ ? actor_->id() : 0; }

bool ActorRef::has_exited() const {
  return !actor_ || (*actor_)->getf(caf::abstract_actor::is_terminated_flag);
}

void ActorRef::ask_to_stop() const {
  if (actor_) send_exit(*actor_, shutdown_reason());
}

void ActorRef::kill() const {
  if (actor_) send_exit(*actor_, caf::exit_reason::kill);
}

void ActorRef::on_exit(std::function<void(const Exit&)> observer) const {
  if (!actor_) return;
  (*actor_)->attach_functor(
      [observer = std::move(observer)](const caf::error& reason) { observer(to_exit(reason)); });
}

Started::Started(const caf::actor& spawned) : actor(spawned) {
  if (!actor) error = "the start function gave a null actor";
}

Started::Started(const caf::error& reason) : error(to_exit(reason).reason) {}

caf::error shutdown_reason(const std::string& detail) {
  caf::error reason = caf::exit_reason::user_shutdown;
  if (!detail.empty()) reason.context() = caf::make_message(detail);
  return reason;
}

caf::error crash_reason(const std::string& text) {
  return caf::make_error(caf::sec::runtime_error, text);
}

Exit to_exit(const caf::error& reason) {
  if (!reason) return {true, "normal"};
  if (reason == caf::exit_reason::kill) return {false, "killed"};
  const caf::message& context = reason.context();
  const std::string text =
      context.match_elements<std::string>() ? context.get_as<std::string>(0) : "";
  if (reason == caf::exit_reason::user_shutdown) {
    return {true, text.empty() ? "shutdown" : "shutdown: " + text};
  }
  return {false,
          reason == caf::sec::runtime_error && !text.empty() ? text : caf::to_string(reason)};
}

}  // namespace muster::supervisors
