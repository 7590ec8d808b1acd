#include "cli/serve/ports.hpp"

#include "gateways/http/api.hpp"
#include "gateways/resp/session.hpp"
#include "gateways/sqs/exchange.hpp"
#include "gateways/web/session.hpp"

namespace muster::cli {

gateway::WireProtocol http_protocol() {
  return web::wire_protocol({sqs::open_exchange, http::open_exchange});
}

void serve_ports(actors::Node& node, gateway::Listener resp, gateway::Listener http,
                 gateway::Options options) {
  options.census = gateway::start_census(node);
  gateway::serve_beside(node, std::move(http), http_protocol(), resp.port(), options);
  gateway::serve(node, std::move(resp), resp::wire_protocol(), options);
}

}  // namespace muster::cli
