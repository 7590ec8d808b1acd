#pragma once

// The RESP gateway. docs/protocol.md describes the wire.

#include "gateways/server/session.hpp"

namespace muster::resp {

gateway::WireProtocol wire_protocol();

}  // namespace muster::resp
