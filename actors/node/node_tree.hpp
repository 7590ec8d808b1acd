#pragma once

#include <functional>
#include <mutex>
#include <set>
#include <string_view>
#include <vector>

#include "actors/cluster/sockets.hpp"
#include "actors/node/context.hpp"
#include "muster/supervisors/spec.hpp"

namespace muster::actors {

/// The specs of a supervisor's children, kept outside it so that a restart brings them back.
class KeptChildren {
 public:
  explicit KeptChildren(std::string parent) : parent_(std::move(parent)) {}

  /// Keeps the spec and starts the child. Throws `std::runtime_error` if it does neither.
  void add(const supervisors::Registry& registry, const supervisors::ChildSpec& spec);
  /// Stops the child, and forgets it once it is gone. False if there is none, or if another call is
  /// stopping it.
  bool remove(const supervisors::Registry& registry, const std::string& id);
  /// The supervisor that runs them.
  [[nodiscard]] supervisors::ChildSpec supervisor(const supervisors::SupervisorSettings& settings,
                                                  const supervisors::ChildSettings& as_child) const;

 private:
  std::string parent_;
  mutable std::mutex mutex_;
  std::vector<supervisors::ChildSpec> specs_;
  std::set<std::string> leaving_;  ///< Their ids are not free yet.
};

/// A node's whole tree. It has a `store` if the node has storage, a `cluster` if
/// `open_cluster_port` is set, and `services` if it is given those.
supervisors::SupervisorSpec node_tree(NodeContext& context,
                                      std::function<Descriptor()> open_cluster_port,
                                      const KeptChildren& gateways, const KeptChildren& pools,
                                      const KeptChildren* services = nullptr);

}  // namespace muster::actors
