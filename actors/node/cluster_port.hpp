#pragma once

#include "actors/cluster/sockets.hpp"
#include "actors/node/node.hpp"

namespace muster::actors {

/// The port on which other nodes reach this one. A worker node has none.
class ClusterPort {
 public:
  /// Throws `std::runtime_error`, with a message for people, as does `open`.
  explicit ClusterPort(const ClusterOptions& options);

  [[nodiscard]] const runtime::Address& bound() const { return bound_; }
  [[nodiscard]] const runtime::Address& advertised() const { return advertised_; }
  /// For a node that has found its own entry among its peers.
  void advertise(runtime::Address address) { advertised_ = std::move(address); }

  /// A listening socket to use and close before the first `open`. The port stays open.
  [[nodiscard]] Descriptor borrow() const;
  /// A listening socket for one life of the cluster actor.
  Descriptor open();

 private:
  runtime::Address bound_;
  runtime::Address advertised_;
  Descriptor first_;
};

}  // namespace muster::actors
