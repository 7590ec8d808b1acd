#pragma once

// What a node acquires before its tree starts. Each step throws `std::runtime_error`, with a
// message for people.

#include <memory>

#include "actors/cluster/sockets.hpp"
#include "actors/node/context.hpp"
#include "actors/node/node.hpp"

namespace muster::actors {

/// Opens the node's storage. On a new folder that means founding a cluster, or asking to join one.
std::unique_ptr<NodeContext> open_context(const NodeOptions& options,
                                          const runtime::Address& advertised);

/// The port on which other nodes reach this one. A worker node has none.
class ClusterPort {
 public:
  explicit ClusterPort(const ClusterOptions& options);

  [[nodiscard]] const runtime::Address& advertised() const { return advertised_; }
  /// A listening socket for one life of the cluster actor.
  Descriptor open();

 private:
  runtime::Address bound_;
  runtime::Address advertised_;
  Descriptor first_;
};

}  // namespace muster::actors
