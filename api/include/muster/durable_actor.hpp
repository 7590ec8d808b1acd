#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

#include "muster/context.hpp"
#include "muster/durable_message.hpp"
#include "muster/durable_ref.hpp"
#include "muster/node.hpp"

namespace muster {

namespace detail {

namespace durable {
class Instance;
class Turn;
}  // namespace durable

/// The part of a `DurableActor` that does not depend on its types.
class ActorObject {
 public:
  ActorObject() = default;
  ActorObject(const ActorObject&) = delete;
  ActorObject& operator=(const ActorObject&) = delete;
  virtual ~ActorObject() = default;

 protected:
  /// Its name among the actors of its queue. It is still empty in the constructor.
  [[nodiscard]] const std::string& key() const { return key_; }

  /// The job of the message that is being handled: for steps, sleeps, follow-ups, records and logs.
  [[nodiscard]] const Context& job() const;

  /// Drops the stored state, and makes `state()` that of a new actor. Timers stay.
  void forget();

  /// Also withdraws the timer's message, if that is in the mailbox. An unknown name is no error.
  void cancel_timer(std::string_view name) const;

  // The hooks are for what lives only in memory, such as a connection. They may read `state()`,
  // but have no message, so they cannot change it, tell, ask, set timers or use `job()`.

  /// Runs before the first message that this object handles. A throw fails that message's attempt.
  virtual void on_activate() {}
  /// Runs as the actor leaves memory: it is idle, room is needed, it has moved, or the node shuts
  /// down. After a crash, a handler's throw or a loss of the lease, only the destructor runs.
  virtual void on_passivate() {}

  // The rest is for `DurableActor`.

  /// Inside a step or a loop, has that fail if it changes the state.
  void watch_state() const;
  /// The queue of the actors of a class, which may have `declared` one.
  [[nodiscard]] std::string find_queue(const std::type_info& type, std::string_view declared) const;
  void tell_body(std::string_view queue, std::string_view key, std::string body,
                 const JobOptions& options) const;
  [[nodiscard]] std::string ask_body(std::string_view queue, std::string_view key, std::string body,
                                     const JobOptions& options) const;
  void set_timer_body(std::string_view name, Duration delay, std::string body) const;

 private:
  friend class durable::Instance;

  /// Given nothing, it makes the state of a new actor.
  virtual void load_state(const std::optional<std::string>& stored) = 0;
  [[nodiscard]] virtual std::string save_state() const = 0;
  /// Throws `Error` unless a message is being handled.
  [[nodiscard]] durable::Turn& turn() const;

  std::string key_;
  durable::Turn* turn_ = nullptr;
};

/// An actor class, as its host knows it.
struct ActorClass {
  struct Message {
    std::string name;
    /// Takes the message's value, and returns the reply.
    std::string (*handle)(ActorObject&, std::string_view);
  };

  const std::type_info* type = nullptr;
  std::vector<Message> messages;
  std::function<std::unique_ptr<ActorObject>()> make;
};

template <class A, class M>
std::string handle_message(ActorObject& object, std::string_view value) {
  A& actor = static_cast<A&>(object);
  if constexpr (std::is_void_v<ReplyOf<A, M>>) {
    actor.on(decode_message<M>(value));
    return {};
  } else {
    return encode(actor.on(decode_message<M>(value)));
  }
}

template <class A, class... Messages>
std::vector<ActorClass::Message> list_messages(MessageList<Messages...> messages) {
  require_distinct_names<A>(messages);
  return {{message_name<Messages>(), &handle_message<A, Messages>}...};
}

}  // namespace detail

/// The base of an actor whose state outlives every crash. It is a key of a queue, and its messages
/// are that key's jobs. See `Node::host` and `Node::actor`.
///
///   struct Wallet : muster::DurableActor<Balance, Deposit> {
///     int on(const Deposit& deposit) { return state().cents += deposit.cents; }
///   };
///
/// The class has a public `on` for each of `Messages`, and what that returns is the reply. It gets
/// one message at a time, in order. The reply, the state, tells and timers are stored as one
/// change. If the handler throws, none of them is, and the message is retried on a new object.
///
/// A handler that waits, in `ask` or through `job()`, holds no thread. It is unwound, and later
/// starts from its top with the state as it was, so it must then make the same calls. Members of
/// the class are not stored, nor put back: keep only caches in them.
template <class State, class... Messages>
class DurableActor : public detail::ActorObject {
 public:
  using state_type = State;
  using message_types = detail::MessageList<Messages...>;

 protected:
  /// A new actor's is `State{}`. It is stored after each message that has changed it. Change it
  /// outside steps and loops, which a later run of the handler would skip.
  [[nodiscard]] State& state() {
    watch_state();
    return state_;
  }
  [[nodiscard]] const State& state() const { return state_; }

  /// Sends a message if, and when, this one succeeds. Those to one actor arrive once and in order.
  template <class A, MessageOf<A> M>
  void tell(std::string_view queue, std::string_view key, const M& message,
            const JobOptions& options = {}) const {
    tell_body(queue, key, encode_message(message), options);
  }

  /// Sends a message now, and waits for its reply. It is sent once, however often the handler runs.
  /// Throws `Error` with the code `job_failed` if it ends dead, as it does if it closes a cycle of
  /// asks. Until this handler has ended, its own mailbox waits.
  template <class A, MessageOf<A> M>
  ReplyOf<A, M> ask(std::string_view queue, std::string_view key, const M& message,
                    const JobOptions& options = {}) const {
    return detail::decode_reply<ReplyOf<A, M>>(
        ask_body(queue, key, encode_message(message), options));
  }

  // Without a queue, these take the first that applies: this actor's own, if it is an `A`; that of
  // `static constexpr std::string_view queue` in `A`; the one where this node hosts `A`.

  template <class A, MessageOf<A> M>
  void tell(std::string_view key, const M& message, const JobOptions& options = {}) const {
    tell<A>(queue_of<A>(), key, message, options);
  }
  template <class A, MessageOf<A> M>
  ReplyOf<A, M> ask(std::string_view key, const M& message, const JobOptions& options = {}) const {
    return ask<A>(queue_of<A>(), key, message, options);
  }

  /// After `delay`, `message` joins this actor's mailbox, once. It replaces the timer of that name.
  template <MessageOf<DurableActor> M>
  void set_timer(std::string_view name, Duration delay, const M& message) const {
    set_timer_body(name, delay, encode_message(message));
  }

 private:
  template <class A>
  [[nodiscard]] std::string queue_of() const {
    if constexpr (requires { std::string_view{A::queue}; }) {
      return find_queue(typeid(A), A::queue);
    } else {
      return find_queue(typeid(A), {});
    }
  }

  void load_state(const std::optional<std::string>& stored) final {
    state_ = stored ? decode<State>(*stored) : State{};
  }
  [[nodiscard]] std::string save_state() const final { return encode(state_); }

  State state_{};
};

template <class A, class... Arguments>
void Node::host(std::string_view queue, const HostOptions& options, Arguments... arguments) {
  static_assert(std::is_base_of_v<detail::ActorObject, A>,
                "A must derive from muster::DurableActor");
  start_host(
      queue, options,
      {&typeid(A), detail::list_messages<A>(typename A::message_types{}),
       [... arguments = std::move(arguments)] { return std::make_unique<A>(arguments...); }});
}

}  // namespace muster
