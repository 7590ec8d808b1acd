#include "gateways/http/gateway.hpp"

#include <sys/resource.h>

#include <algorithm>

#include "gateways/http/limits.hpp"
#include "gateways/http/routes.hpp"
#include "gateways/http/session.hpp"

namespace muster::http {
namespace {

/// The descriptors that RESP leaves, or else a quarter of those that it keeps for the node.
std::size_t room_beside(std::size_t resp_connections) {
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) != 0) return limits::connections;
  const std::size_t open = files.rlim_cur;
  const std::size_t spare = open - std::min(open, resp_connections + resp::reserved_descriptors);
  return std::clamp(spare, std::min(resp::reserved_descriptors, open / 2) / 4, limits::connections);
}

}  // namespace

void serve(actors::Node& node, resp::Listener listener, std::uint16_t resp_port,
           resp::Options options) {
  routes();  // A route without its command stops the start, and not the first request.
  options.max_connections = room_beside(options.max_connections);
  resp::serve_dialect(node, std::move(listener), http_dialect(), resp_port, options);
}

}  // namespace muster::http
