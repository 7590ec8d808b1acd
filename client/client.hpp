#pragma once

// A typed client for a cluster, and the one policy for when a server fails it.
//
//   Client client{servers};
//   const runtime::Status status = client.call(protocol::fail_job, {.job = token});
//
// An operation's spec says whether it is safe to repeat, as every question is:
//
//   the server                        safe to repeat                  any other change
//   answers UNAVAILABLE or LEAVING    goes to the next server         goes to the next server
//   answers UNKNOWN                   goes to the next server         is refused with UNKNOWN
//   closes the connection             goes to the next server         throws `Disconnected`
//   is silent for a second            goes to the next one as well    waits on
//   is silent for `patience.silence`  is given up on                  throws `Disconnected`
//
// So no change is applied twice. Each of those puts that server last for all the clients of the
// process, which leave it before their next call.

#include <chrono>
#include <memory>
#include <optional>
#include <stop_token>
#include <type_traits>
#include <vector>

#include "client/connection.hpp"
#include "protocol/resp/requests.hpp"

namespace muster::client {

struct Patience {
  /// How long a server may go without taking or sending a byte.
  Millis silence = std::chrono::seconds{30};
  /// For how long an operation that is safe to repeat starts over, once every server has failed it.
  Millis outage{0};
};

/// For a request that the server does not answer at once: a blocking one, or one that is much work.
struct Wait {
  /// The longest to block in one request, since a frozen server is as silent as one that waits.
  static constexpr Millis slice = std::chrono::seconds{2};

  Millis time{0};  ///< Silence counts only after this.
  /// Ends a fetch early. Jobs that are on their way still arrive.
  std::stop_token stop;
};

/// One thread at a time may use it. It signs in with MUSTER_TOKEN, and uses TLS if MUSTER_TLS_CA
/// is set.
class Client {
  template <class Request>
  using Given = std::type_identity_t<Request>;  // Lets a request be written in braces.

 public:
  /// It connects when it first needs to.
  explicit Client(std::vector<Address> servers, Patience limits = {})
      : patience(limits), servers_(std::move(servers)) {}

  /// The reply. Throws the server's refusal as a `Failure`, and `Disconnected` if it gets neither.
  template <class Request, class Reply>
  Reply call(const protocol::Spec<Request, Reply>& spec, Given<Request> request,
             const Wait& wait = {}) {
    return accepted(try_call(spec, std::move(request), wait));
  }

  /// As `call`, but a refusal is returned.
  template <class Request, class Reply>
  runtime::Result<Reply> try_call(const protocol::Spec<Request, Reply>& spec,
                                  Given<Request> request, const Wait& wait = {}) {
    return typed(spec, request, exchange(spec, spell_command(spec, request), wait));
  }

  // A pipeline stays on one server, and repeats nothing. Make no call until it is all received.

  /// Queues a request, which `receive` writes.
  template <class Request, class Reply>
  void send(const protocol::Spec<Request, Reply>& spec, Given<Request> request) {
    if (!queued_ || &queued_->spec != &spec) bind(spec);
    spec.request_of(*queued_) = std::move(request);
    send_queued();
  }

  /// The next reply. It needs the request only if that decides which fields the reply has.
  template <class Request, class Reply>
  runtime::Result<Reply> receive(const protocol::Spec<Request, Reply>& spec,
                                 const Given<Request>& request = {}) {
    return typed(spec, request, await_reply({}));
  }

  /// Writes what is queued. False if the server then stays silent for that long.
  bool hears_within(Millis time);

  /// Whether the next request would go on a connection that it has already.
  [[nodiscard]] bool is_connected() const { return connection_ && connection_->is_sound(); }
  /// The connection in use, or else a new one. Throws `Unreachable`.
  Connection& connect();
  /// The server that gave the last reply, if the connection to it is still kept.
  [[nodiscard]] const Address* server() const {
    return connection_ ? &connection_->address() : nullptr;
  }

  Patience patience;

 private:
  template <class Spec>
  static auto typed(const Spec& spec, const typename Spec::RequestType& request,
                    const RespValue& reply) try {
    return read_reply(spec, request, reply);
  } catch (const protocol::MalformedReply& malformed) {
    throw Failure{malformed.what()};
  }

  RespValue exchange(const protocol::AnySpec& spec, const Words& words, const Wait& wait);
  RespValue repeat_until_answered(const Words& words, const Wait& wait);
  RespValue apply_at_most_once(const Words& words, const Wait& wait);
  RespValue send_once(const Words& words, const Wait& wait);
  RespValue await_reply(const Wait& wait);
  void drop_connection(bool is_servers_fault);
  void bind(const protocol::AnySpec& spec);
  void send_queued();

  std::vector<Address> servers_;
  std::optional<Connection> connection_;

  // A pipeline's requests take turns in one place, so that their parameters are bound only once.
  std::unique_ptr<protocol::Invocation> queued_;
  protocol::Parameters parameters_{protocol::Dialect::resp};
  Words words_;
};

}  // namespace muster::client
