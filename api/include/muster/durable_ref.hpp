#pragma once

#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "muster/batch.hpp"
#include "muster/durable_message.hpp"
#include "muster/node.hpp"

namespace caf {
class actor;
}  // namespace caf

namespace muster {

/// The address of a durable actor, whatever its class. It need not exist yet, nor be hosted on this
/// node. Thread-safe and cheap to copy. Once its node has shut down, its calls fail with `Error`.
class UntypedRef {
 public:
  /// How a call that does not block has ended.
  struct Answer {
    std::string reply;  ///< Encoded. Empty for a `post`.
    std::optional<Error> error;
  };
  /// Runs exactly once, on any thread, possibly before the call returns. It must neither block nor
  /// throw.
  using Done = std::function<void(Answer)>;

  [[nodiscard]] const std::string& queue() const { return queue_; }
  [[nodiscard]] const std::string& key() const { return key_; }

  /// Whether it has a stored state.
  [[nodiscard]] bool exists() const { return stored_state().has_value(); }
  /// Deletes its state and its timers, and leaves its mailbox. False if it had neither.
  bool remove() const;

  // These two take a body from `encode_message`, and never block, so a CAF actor may call them.
  // Messages join the mailbox in the order of the calls. One that fails is not sent again, and the
  // caller bounds how many it has under way.

  /// `done` runs once the message is stored.
  void post(std::string body, const JobOptions& options, Done done) const;
  /// `done` gets the reply, or the error that `ask` would throw.
  void request(std::string body, std::optional<Duration> timeout, const JobOptions& options,
               Done done) const;

 protected:
  /// Throws `Error` if the queue's name or the key breaks a rule.
  UntypedRef(std::shared_ptr<detail::Client> client, std::string_view queue, std::string_view key);

  [[nodiscard]] const detail::Client& client() const { return *client_; }
  [[nodiscard]] Job send(std::string body, const JobOptions& options) const;
  [[nodiscard]] std::string send_and_wait(std::string body, std::optional<Duration> timeout,
                                          const JobOptions& options) const;
  [[nodiscard]] std::optional<std::string> stored_state() const;

  /// Sends many messages to the actors of one queue, in batches that share a sync.
  class Batch {
   public:
    Batch(std::shared_ptr<detail::Client> client, std::string_view queue, JobOptions options)
        : client_(std::move(client)), queue_(queue), options_(std::move(options)) {}

    void add(std::string_view key, std::string body);
    /// Sends the rest, and returns the jobs of all.
    [[nodiscard]] std::vector<Job> finish();

   private:
    void flush();

    std::shared_ptr<detail::Client> client_;
    std::string queue_;
    JobOptions options_;
    std::vector<std::pair<std::string, std::string>> unsent_;  ///< Keys and bodies.
    std::size_t bytes_ = 0;
    std::vector<Job> jobs_;
  };

  [[nodiscard]] Batch batch(const JobOptions& options) const { return {client_, queue_, options}; }

 private:
  friend class Node;

  std::shared_ptr<detail::Client> client_;
  std::string queue_;
  std::string key_;
};

/// The address of a durable actor of class `A`, from `Node::actor`. A message is a job, and takes
/// a job's options, except for `key`. Its `dedup` counts for this actor alone.
template <class A>
class DurableRef : public UntypedRef {
 public:
  /// Returns once the message is stored. The job's result will be the reply.
  template <MessageOf<A> M>
  Job tell(const M& message, const JobOptions& options = {}) const {
    return send(encode_message(message), options);
  }

  /// Tells it each of `messages`, in batches that share a sync. It is not one transaction.
  template <std::ranges::input_range Range>
  requires MessageOf<std::ranges::range_value_t<Range>, A> std::vector<Job> tell_many(
      Range&& messages, const JobOptions& options = {})
  const {
    Batch all = batch(options);
    for (const auto& message : messages) all.add(key(), encode_message(message));
    return all.finish();
  }

  /// Blocks until the message is handled and its changes are stored, and returns the reply. Throws
  /// `Error`: `job_failed` with the handler's error once the message is dead, or `timed_out` after
  /// `timeout`, which leaves the message in the mailbox.
  template <MessageOf<A> M>
  ReplyOf<A, M> ask(const M& message, std::optional<Duration> timeout = {},
                    const JobOptions& options = {}) const {
    return detail::decode_reply<ReplyOf<A, M>>(
        send_and_wait(encode_message(message), timeout, options));
  }

  /// The same without blocking, as `request` does it.
  template <MessageOf<A> M>
  [[nodiscard]] std::future<ReplyOf<A, M>> ask_async(const M& message,
                                                     std::optional<Duration> timeout = {},
                                                     const JobOptions& options = {}) const {
    using Reply = ReplyOf<A, M>;
    const auto promise = std::make_shared<std::promise<Reply>>();
    auto future = promise->get_future();
    request(encode_message(message), timeout, options, [promise](const Answer& answer) {
      try {
        if (answer.error) throw Error{*answer.error};
        if constexpr (std::is_void_v<Reply>) {
          promise->set_value();
        } else {
          promise->set_value(decode<Reply>(answer.reply));
        }
      } catch (...) {
        promise->set_exception(std::current_exception());
      }
    });
    return future;
  }

  /// An actor of `system` that stands for this one: a `send` to it is a tell, and a `request` is an
  /// ask. It may outlive the node. Needs <muster/actor_handle.hpp>.
  [[nodiscard]] caf::actor handle(caf::actor_system& system) const;

  /// Its committed state, read without entering the mailbox. If it has none, that of a new actor.
  [[nodiscard]] auto state() const {
    using State = typename A::state_type;
    const std::optional<std::string> stored = stored_state();
    return stored ? decode<State>(*stored) : State{};
  }

 private:
  friend class Node;
  DurableRef(std::shared_ptr<detail::Client> client, std::string_view queue, std::string_view key)
      : UntypedRef(std::move(client), queue, key) {}
};

template <class A>
DurableRef<A> Node::actor(std::string_view queue, std::string_view key) const {
  detail::require_distinct_names<A>(typename A::message_types{});
  return {client(), queue, key};
}

template <class A, class Range>
std::vector<Job> Node::tell_many(std::string_view queue, Range&& keys_and_messages,
                                 const JobOptions& options) const {
  detail::require_distinct_names<A>(typename A::message_types{});
  UntypedRef::Batch all{client(), queue, options};
  for (const auto& [key, message] : keys_and_messages) {
    static_assert(MessageOf<std::remove_cvref_t<decltype(message)>, A>);
    all.add(key, encode_message(message));
  }
  return all.finish();
}

}  // namespace muster
