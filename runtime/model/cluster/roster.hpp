#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "runtime/model/cluster/address.hpp"
#include "runtime/model/cluster/level.hpp"
#include "runtime/model/id.hpp"

namespace muster::runtime {

/// Where a node can be reached.
struct Contact {
  Address address;                ///< Of its cluster port.
  std::uint16_t client_port = 0;  ///< On the same host; zero if it has no RESP gateway.

  bool operator==(const Contact&) const = default;
};

struct Member {
  NodeId id = 0;
  Contact contact;
  bool leaving = false;  ///< It has been removed, but some shard may still count on it.
  FeatureLevel supports = first_level;
};

/// Who belongs to a cluster, and where each shard should be. Shard 0 holds it; every node keeps a
/// copy, so that no job waits for that shard.
struct Roster {
  std::uint64_t version = 0;
  std::uint32_t voters = 0;  ///< How many each shard should have, if there are enough members.
  std::vector<Member> members;
  std::vector<NodeId> removed;
  /// By shard: the members that should vote. The first should lead.
  std::vector<std::vector<NodeId>> placement;
  /// The highest that all members have supported at once. It never falls.
  FeatureLevel level = first_level;

  [[nodiscard]] const Member* find(NodeId id) const {
    const auto member = std::ranges::find(members, id, &Member::id);
    return member != members.end() ? &*member : nullptr;
  }
  [[nodiscard]] bool has_removed(NodeId id) const { return std::ranges::count(removed, id) > 0; }
};

}  // namespace muster::runtime
