#pragma once

// HTTP connections, for the APIs that share the HTTP port.

#include <cstdint>
#include <vector>

#include "gateways/server/session.hpp"
#include "gateways/web/exchange.hpp"

namespace muster::web {

inline constexpr std::uint16_t default_port = 7712;

/// Each request goes to the first of `apis` that takes it. The last must take all.
gateway::WireProtocol wire_protocol(const std::vector<Api>& apis);

}  // namespace muster::web
