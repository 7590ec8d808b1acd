#pragma once

// Link the CMake target `muster::http` for this.

#include <cstdint>

#include "muster/node.hpp"

namespace muster {

/// Serves the dashboard, the metrics and the HTTP API until the node stops, and returns the port.
/// With 0 it takes any free one. It asks for no token, so like the RESP port it is on 127.0.0.1,
/// or on the `bind` of a cluster that is `insecure`. Throws `cannot_start` if the port is taken, or
/// if the node serves HTTP already.
std::uint16_t serve_http(Node& node, std::uint16_t port = 7712);

}  // namespace muster
