#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "gateways/server/dispatcher.hpp"
#include "gateways/web/message.hpp"

namespace muster::web {

/// One request to one of the APIs on the HTTP port, from its head to its response, with no socket.
/// Any of its functions may throw a `Problem`.
class Exchange {
 public:
  /// Ends its waiting, and releases the jobs of which no byte was sent.
  virtual ~Exchange() = default;

  /// The response, if the head is enough to refuse the request.
  virtual std::optional<Response> admit(const Request& head) = 0;
  /// A problem, as this API's clients expect it.
  [[nodiscard]] virtual Response refusal(const Problem& problem) const = 0;

  virtual void start(const Request& request) = 0;
  /// The response, once there is one. After one that is `endless`, each further part of its body.
  virtual std::optional<Response> take_response() = 0;
  /// There will be no response, or no more of it.
  [[nodiscard]] virtual bool abandoned() const { return false; }
  [[nodiscard]] virtual std::size_t buffered() const { return 0; }

  // Events, as for `gateway::Session`.
  virtual void complete(actors::CallId call, std::vector<runtime::Reply> replies) = 0;
  virtual void hang_up() = 0;
  virtual void drain() = 0;
  virtual void sent() = 0;
};

/// Returns null for a request that is addressed to another API. The head is enough to tell.
using Api = std::unique_ptr<Exchange> (*)(const Request& head, gateway::Host& host,
                                          gateway::Client& client, gateway::Dispatcher& dispatcher);

}  // namespace muster::web
