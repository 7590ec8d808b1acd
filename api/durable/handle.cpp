// A handle has no mailbox and is never scheduled: it passes each message to the node's `Sender` on
// the thread that sends it. So a send that has returned is covered by the flush of a shutdown, and
// the handle keeps no actor system from ending.

#include <spdlog/spdlog.h>

#include <caf/actor_config.hpp>
#include <caf/actor_system.hpp>
#include <caf/make_actor.hpp>
#include <caf/monitorable_actor.hpp>
#include <caf/system_messages.hpp>

#include "api/client.hpp"
#include "api/durable/sender.hpp"
#include "api/tasks/errors.hpp"
#include "muster/actor_handle.hpp"
#include "runtime/model/text.hpp"

namespace muster {

caf::error make_error(ErrorCode code, const std::string& text) {
  // To CAF, a code of zero is no error.
  const auto number = static_cast<std::uint8_t>(static_cast<int>(code) + 1);
  return {number, caf::atom("muster"), caf::make_message(text)};
}

namespace detail {
namespace {

using durable::Sender;

/// Keeps an actor that nobody else refers to alive for its reply. Unlike a plain reference it lets
/// go when the actor exits, since CAF cannot end a system while one refers to a detached actor.
class ReplyPin : public caf::attachable {
 public:
  struct Token {
    static constexpr std::size_t token_type = 0x6d757374;
    const ReplyPin* pin = nullptr;
  };

  explicit ReplyPin(caf::strong_actor_ptr actor) : actor_(std::move(actor)) {}

  bool matches(const token& what) override {
    return what.subtype == Token::token_type && static_cast<const Token*>(what.ptr)->pin == this;
  }

 private:
  caf::strong_actor_ptr actor_;
};

/// Where the answer to one message goes.
class ReturnAddress {
 public:
  explicit ReturnAddress(const caf::mailbox_element& message)
      : sender_(caf::actor_cast<caf::weak_actor_ptr>(message.sender)), id_(message.mid) {
    if (!message.sender || !id_.is_request()) return;
    auto pin = std::make_unique<ReplyPin>(message.sender);
    token_.pin = pin.get();
    message.sender->get()->attach(std::move(pin));
  }

  [[nodiscard]] bool wants_reply() const { return id_.is_request(); }

  /// It comes from nobody, and on no thread of the sender's system.
  void deliver(caf::message answer) const {
    const caf::strong_actor_ptr sender = sender_.lock();
    if (!sender) return;
    sender->enqueue(nullptr, wants_reply() ? id_.response_id() : caf::make_message_id(),
                    std::move(answer), nullptr);
    if (wants_reply()) sender->get()->detach(token_);
  }

 private:
  caf::weak_actor_ptr sender_;
  caf::message_id id_;
  ReplyPin::Token token_;
};

class Handle : public caf::monitorable_actor {
 public:
  Handle(caf::actor_config& config, const UntypedRef& actor, std::shared_ptr<Sender> sender,
         MessageEncoder encoder)
      : monitorable_actor(config),
        actor_(std::make_shared<const UntypedRef>(actor)),
        sender_(std::move(sender)),
        encoder_(encoder) {}

  void enqueue(caf::mailbox_element_ptr message, caf::execution_unit* host) override {
    if (message->content().match_elements<caf::exit_msg>()) {
      caf::error reason = message->content().get_as<caf::exit_msg>(0).reason;
      if (reason) cleanup(std::move(reason), host);
      return;
    }
    const ReturnAddress back{*message};
    try {
      send(encode(*message), back);
    } catch (const Error& error) {
      fail(*actor_, back, error);
    }
  }

  void on_destroy() override { cleanup(caf::exit_reason::unreachable, nullptr); }

  [[nodiscard]] const char* name() const override { return "muster.handle"; }

 private:
  [[nodiscard]] EncodedMessage encode(const caf::mailbox_element& message) const {
    if (getf(is_terminated_flag))
      throw Error{ErrorCode::unavailable, "this handle has had an exit message"};
    if (!message.stages.empty()) throw Error{ErrorCode::invalid, "a handle cannot be composed"};
    std::optional<EncodedMessage> encoded = encoder_(message.content());
    if (!encoded) {
      throw Error{ErrorCode::invalid, "the class of " + in_quotes(actor_->key()) + " of " +
                                          in_quotes(actor_->queue()) +
                                          " does not list that message"};
    }
    return std::move(*encoded);
  }

  void send(EncodedMessage message, const ReturnAddress& back) const {
    auto done = [actor = actor_, back,
                 decode_reply = message.decode_reply](const UntypedRef::Answer& answer) {
      if (answer.error) return fail(*actor, back, *answer.error);
      try {
        if (back.wants_reply()) back.deliver(decode_reply(answer.reply));
      } catch (const Error& error) {
        fail(*actor, back, error);
      }
    };
    sender_->send(*actor_, {std::move(message.body), back.wants_reply(), std::move(done)});
  }

  /// Whoever only sent may be anonymous or gone, so that is logged too.
  static void fail(const UntypedRef& actor, const ReturnAddress& back, const Error& error) {
    if (!back.wants_reply()) {
      spdlog::warn("queue={} key={} a send through a handle has failed: {}",
                   runtime::printable(actor.queue()), runtime::printable(actor.key()),
                   error.what());
    }
    back.deliver(caf::make_message(make_error(error.code(), error.what())));
  }

  const std::shared_ptr<const UntypedRef> actor_;
  const std::shared_ptr<Sender> sender_;
  const MessageEncoder encoder_;
};

}  // namespace

caf::actor make_handle(caf::actor_system& system, const UntypedRef& actor, const Client& client,
                       MessageEncoder encoder) {
  caf::actor_config config;
  return caf::make_actor<Handle, caf::actor>(system.next_actor_id(), system.node(), &system, config,
                                             actor, client.sender(), encoder);
}

}  // namespace detail
}  // namespace muster
