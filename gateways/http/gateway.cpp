#include "gateways/http/gateway.hpp"

#include "actors/node/node.hpp"
#include "gateways/http/routes.hpp"
#include "gateways/web/session.hpp"

namespace muster::http {

void serve(actors::Node& node, resp::Listener listener, std::uint16_t resp_port,
           resp::Options options) {
  routes();  // A route without its command stops the start, and not the first request.
  const resp::ConnectionRoom room = resp::make_room_for_clients(node.cluster().shards.size());
  options.max_connections = room.http;
  options.spare_connections = room.probes;
  resp::serve_dialect(node, std::move(listener), http_dialect(), resp_port, options);
}

}  // namespace muster::http
