#pragma once

// The actors of a node, as children for its tree.

#include <functional>
#include <string>

#include "actors/cluster/sockets.hpp"
#include "actors/node/context.hpp"
#include "actors/node/service.hpp"
#include "muster/supervisors/spec.hpp"

namespace muster::actors {

/// Writes the logs of all shards, with one sync for whatever is waiting.
supervisors::ChildSpec storage_child(NodeContext& context);
/// Runs a `runtime::Replica`. Its sibling `queues` must supervise its queues' actors.
supervisors::ChildSpec replica_child(NodeContext& context, runtime::ShardId shard);
/// The template for those actors, whose argument is a queue's name.
supervisors::ChildSpec queue_child(NodeContext& context, runtime::ShardId shard);
/// Keeps the connections to the other nodes. `open_port` gives it a listening socket at each start,
/// or none on a worker node.
supervisors::ChildSpec cluster_child(NodeContext& context, std::function<Descriptor()> open_port);
/// Runs a `runtime::Router` on the calls of the node's `CallQueue`.
supervisors::ChildSpec router_child(NodeContext& context);
/// Stands in for a service, which runs on a thread of its own.
supervisors::ChildSpec service_child(std::string id, ServiceFactory make);

/// For children that use the storage, which must not be closed or reopened under them.
inline constexpr supervisors::ChildSettings never_abandoned{.abandon_after = supervisors::forever,
                                                            .ready_within = supervisors::forever};

}  // namespace muster::actors
