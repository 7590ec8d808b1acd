#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "gateways/web/message.hpp"
#include "protocol/spec.hpp"

namespace muster::http {

/// A partition's records or a job's stream as server-sent events: each read's reply is a part of
/// one response.
class EventStream {
 public:
  /// For a request whose route streams. `last_event` is the header Last-Event-ID. Throws `Problem`.
  static std::unique_ptr<EventStream> open(protocol::Invocation& request,
                                           std::string_view last_event);
  virtual ~EventStream() = default;

  /// The request as it now stands, for the token to be checked against.
  [[nodiscard]] virtual std::unique_ptr<protocol::Invocation> position() const = 0;
  /// What to ask for next.
  [[nodiscard]] virtual runtime::Operation next_operation() const = 0;
  /// What to send for the reply to that, if anything. The last part is not `endless`.
  virtual std::optional<web::Response> take(runtime::Reply& reply) = 0;
  /// The last part, or the whole response if none has been sent.
  [[nodiscard]] web::Response refusal(const web::Problem& problem) const;

 protected:
  /// The first read does not wait, so that a refusal can still be the response.
  [[nodiscard]] runtime::Millis wait() const;
  web::Response part(std::string events, bool is_last = false);

 private:
  bool open_ = false;
};

}  // namespace muster::http
