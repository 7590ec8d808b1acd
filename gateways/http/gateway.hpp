#pragma once

// The HTTP gateway, as the rest of Muster sees it. docs/http.md describes the wire.

#include <cstdint>

#include "gateways/server/gateway.hpp"

namespace muster::http {

inline constexpr std::uint16_t default_port = 7712;

/// As `resp::serve`, for the child "gateways/http". `options` are those of the RESP gateway, but
/// for the numbers of connections.
void serve(actors::Node& node, resp::Listener listener, std::uint16_t resp_port,
           resp::Options options = {});

}  // namespace muster::http
