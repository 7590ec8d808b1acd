#pragma once

#include "gateways/server/gateway.hpp"

namespace muster::cli {

/// What the HTTP port speaks.
gateway::WireProtocol http_protocol();

/// Serves RESP on one port, and the dashboard, HTTP and SQS on the other, until the node stops.
/// Whoever finds the first open may count on the second.
void serve_ports(actors::Node& node, gateway::Listener resp, gateway::Listener http,
                 gateway::Options options);

}  // namespace muster::cli
