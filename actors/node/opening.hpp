#pragma once

// What a node acquires before its tree starts. Each step throws `std::runtime_error`, with a
// message for people.

#include <memory>

#include "actors/node/cluster_port.hpp"
#include "actors/node/context.hpp"
#include "actors/node/node.hpp"

namespace muster::actors {

/// Opens the node's storage. On a new folder that means founding a cluster, or asking to join one.
/// `port` is null for a node that keeps to itself.
std::unique_ptr<NodeContext> open_context(const NodeOptions& options, ClusterPort* port);

}  // namespace muster::actors
