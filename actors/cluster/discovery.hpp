#pragma once

#include "actors/cluster/peer_protocol.hpp"
#include "actors/node/node.hpp"

namespace muster::actors {

/// What a newcomer must know of a cluster before it can start.
struct ClusterInfo {
  Hello member;
  runtime::Roster roster;
};

/// Asks each of the addresses to join in turn, blocking, until one answers or time is up. Throws
/// `std::runtime_error`, with what went wrong at each, if none does. A newcomer replaces
/// the member at its `own` address, so it also waits for as long as that member is running.
ClusterInfo discover_cluster(const ClusterOptions& options, const runtime::Address& own);

}  // namespace muster::actors
