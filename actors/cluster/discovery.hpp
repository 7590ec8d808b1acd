#pragma once

#include "actors/cluster/peer_protocol.hpp"
#include "actors/node/node.hpp"

namespace muster::actors {

/// What a newcomer must know of a cluster before it can start.
struct ClusterInfo {
  Hello member;
  runtime::Roster roster;

  [[nodiscard]] bool is_up(runtime::NodeId node) const {
    return std::ranges::count(member.present, node) > 0;
  }
};

/// What a node tells a newcomer of itself.
using Standing = std::variant<ClusterInfo, Candidate>;

/// Asks the node at one `address` of `name`, blocking. An error other than UNAVAILABLE will not go
/// away by waiting.
runtime::Result<Standing> ask_standing(const ClusterOptions& options, const runtime::Address& name,
                                       const runtime::Address& address);

/// A newcomer replaces the member at its `own` address, which therefore must not be running.
std::optional<runtime::Error> address_clash(const ClusterInfo& cluster,
                                            const runtime::Address& own);

/// Asks each of the addresses to join in turn, blocking, until one answers or time is up. Throws
/// `std::runtime_error`, with what went wrong at each, if none does. It also waits out an
/// `address_clash`.
ClusterInfo discover_cluster(const ClusterOptions& options, const runtime::Address& own);

}  // namespace muster::actors
