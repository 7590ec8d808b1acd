#include "muster/http.hpp"

#include "api/node_parts.hpp"
#include "gateways/http/api.hpp"
#include "gateways/server/gateway.hpp"
#include "gateways/web/session.hpp"

namespace muster {

std::uint16_t serve_http(Node& node, std::uint16_t port) {
  detail::NodeParts& parts = node.parts();
  parts.client->require_open();
  detail::start_or_throw([&] {
    gateway::Listener listener{parts.client_bind, port};
    // If the port is taken, no census is left running.
    listener.listen();
    port = listener.port();
    gateway::serve_beside(parts.node, std::move(listener),
                          web::wire_protocol({http::open_exchange}), parts.port.value_or(0),
                          {.census = gateway::start_census(parts.node)});
  });
  return port;
}

}  // namespace muster
