#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "muster/supervisors/tree.hpp"
#include "runtime/model/cluster/roster.hpp"
#include "runtime/model/time.hpp"

namespace muster::actors {

/// The cluster as one node sees it now. It needs no majority, and may be a moment old.
struct ClusterStatus {
  struct Member {
    runtime::NodeId id = 0;
    runtime::Contact contact;
    bool up = false;        ///< This node itself, or one that it is in touch with.
    bool leaving = false;   ///< Removed, and waiting for its shards to move.
    bool draining = false;  ///< Shutting down.
    runtime::FeatureLevel supports = runtime::newest_level;
    runtime::Millis clock_error{0};  ///< Zero unless its wall clock is far from the others'.
  };

  struct Shard {
    std::optional<runtime::NodeId> leader;
    std::vector<runtime::NodeId> voters;
    std::vector<runtime::NodeId> standbys;  ///< Catching up, or on their way out.
  };

  /// In the order in which they joined. A node without a cluster port lists only itself, with an
  /// empty contact. Worker nodes are not members.
  std::vector<Member> members;
  std::vector<Shard> shards;
  runtime::FeatureLevel level = runtime::first_level;
};

struct NodeTree {
  runtime::NodeId node = 0;
  bool worker = false;
  /// Unset if the node is a member that did not answer.
  std::optional<supervisors::TreeEntry> tree;
};

}  // namespace muster::actors
