#include "api/durable/turn.hpp"

#include <algorithm>
#include <utility>

#include "api/durable/messages.hpp"
#include "api/run.hpp"
#include "api/tasks/children.hpp"
#include "api/tasks/errors.hpp"
#include "runtime/model/text.hpp"

namespace muster::detail {
namespace durable {
namespace {

/// Of a chain of asks that have failed, only the last, so that a long one does not bury the cause.
std::string_view without_relays(std::string_view error) {
  constexpr std::string_view relay = "the ask to '";
  return error.starts_with(relay) ? error.substr(error.rfind(relay)) : error;
}

}  // namespace

std::string Turn::find_queue(const std::type_info& type, std::string_view declared) const {
  if (type == *hosting_.actor_class.type) return hosting_.queue();
  if (!declared.empty()) return std::string{declared};
  std::vector<std::string> queues = hosting_.neighbours->queues_of(type);
  if (queues.size() == 1) return std::move(queues.front());
  throw Error{ErrorCode::invalid,
              "this node hosts " + unqualified_name(type) + " on " +
                  runtime::counted(queues.size(), "queue", "queues") +
                  ": name the queue before the key, or give the class a static `queue`"};
}

void Turn::tell(runtime::NewJob message) const {
  require_outside_steps("tell");
  run().follow_up(std::move(message));
}

// An ask is a map of one child, since the join of a map waits for its own children alone.
std::string Turn::ask(runtime::NewJob message) {
  require_outside_steps("ask");
  const std::string name = name_of_ask(message);
  std::string body = std::exchange(message.body, {});
  const runtime::MapItems pattern{.job = std::move(message)};
  runtime::ChildOutcome answer;
  map_children(
      journal(), name, pattern, [&](const auto& add) { add(std::move(body)); },
      [&](runtime::ChildOutcome ended) { answer = std::move(ended); });
  if (answer.status == runtime::Status::succeeded) return std::move(answer.text);
  throw AskFailed{name, "the ask to " + in_quotes(pattern.job.options.scheduling->key) + " of " +
                            in_quotes(pattern.job.queue) + " is " +
                            std::string{runtime::name(answer.status)} + ": " +
                            runtime::printable(without_relays(answer.text), 1'000)};
}

// Such as "ask Deposit 5be1c0de12345678 #1". A body may differ between runs, say by a timestamp, so
// it counts only among branches, whose order may differ.
std::string Turn::name_of_ask(const runtime::NewJob& message) {
  std::string target = message.queue + '\n' + message.options.scheduling->key;
  if (Frame::current(journal()) != nullptr) target.append("\n").append(message.body);
  const std::string alike =
      fmt::format("ask {} {:016x}", open_envelope(message.body).value_or(Envelope{}).name,
                  runtime::stable_hash(target));
  const std::lock_guard lock{mutex_};
  return alike + " #" + std::to_string(++asks_[alike]);
}

void Turn::change_timer(std::string_view name, std::optional<runtime::ActorChange::Timer> timer) {
  require_outside_steps("set or cancel a timer");
  runtime::ChangeActor checked{.queue = queue(), .key = key()};
  if (timer) checked.change.timers = {*timer};
  if (!timer) checked.change.cancelled_timers = {std::string{name}};
  require_valid(checked);
  const std::lock_guard lock{mutex_};
  timers_[std::string{name}] = std::move(timer);
}

void Turn::forget(std::string blank) {
  const std::lock_guard lock{mutex_};
  blank_ = std::move(blank);
}

Journal& Turn::journal() const { return run().journal(); }

runtime::ActorChange Turn::take_change() {
  const std::lock_guard lock{mutex_};
  runtime::ActorChange change{.forget = blank_.has_value()};
  for (auto& [name, timer] : std::exchange(timers_, {})) {
    if (timer) change.timers.push_back(std::move(*timer));
    if (!timer) change.cancelled_timers.push_back(name);
  }
  return change;
}

void Turn::require_outside_steps(std::string_view what) const {
  const Frame* frame = Frame::current(journal());
  if (frame == nullptr || frame->retried() == nullptr) return;
  throw Error{ErrorCode::invalid, "an actor cannot " + std::string{what} +
                                      " inside a step or a loop, which a later run would skip"};
}

}  // namespace durable

const Context& ActorObject::job() const { return turn(); }

void ActorObject::forget() {
  turn().require_outside_steps("forget its state");
  load_state(std::nullopt);
  turn().forget(save_state());
}

void ActorObject::watch_state() const {
  const Frame* frame = turn_ != nullptr ? Frame::current(turn_->journal()) : nullptr;
  // Another branch may be changing it, with every right.
  if (frame == nullptr || frame->is_parallel()) return;
  Frame* skippable = frame->retried();
  if (skippable == nullptr || skippable->check_end) return;
  skippable->check_end = [this, before = save_state()] {
    if (save_state() == before) return;
    throw Fatal{
        "an actor cannot change its state inside a step or a loop, which a later run would skip"};
  };
}

void ActorObject::cancel_timer(std::string_view name) const {
  turn().change_timer(name, std::nullopt);
}

void ActorObject::set_timer_body(std::string_view name, Duration delay, std::string body) const {
  // One that is computed from a time that has passed is due.
  turn().change_timer(name, {{std::string{name}, std::max(delay, Duration{0}), std::move(body)}});
}

std::string ActorObject::find_queue(const std::type_info& type, std::string_view declared) const {
  return turn().find_queue(type, declared);
}

void ActorObject::tell_body(std::string_view queue, std::string_view key, std::string body,
                            const JobOptions& options) const {
  turn().tell(durable::message_job(queue, key, std::move(body), options));
}

std::string ActorObject::ask_body(std::string_view queue, std::string_view key, std::string body,
                                  const JobOptions& options) const {
  return turn().ask(durable::message_job(queue, key, std::move(body), options));
}

durable::Turn& ActorObject::turn() const {
  if (turn_ != nullptr) return *turn_;
  throw Error{ErrorCode::invalid,
              "only the handler of a message, and neither on_activate nor on_passivate, can tell, "
              "ask, forget, set timers or use job()"};
}

}  // namespace muster::detail
