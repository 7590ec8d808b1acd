#pragma once

#include <deque>
#include <optional>
#include <set>

#include "tests/runtime/simulation/node.hpp"

namespace muster::simulation {

/// The nodes, and their operator, who grows the cluster from its founder to the planned size and
/// keeps it there. Members only come and go through the roster, which spreads by gossip.
class Cluster {
 public:
  explicit Cluster(Stage& stage) : stage_(stage), world_(stage.world) {}

  void found();
  /// Those that have not gone for good.
  [[nodiscard]] const std::vector<Node*>& nodes() const { return present_; }
  /// The leader of the shard's latest term, if it still leads.
  [[nodiscard]] Node* leader(ShardId shard) const;

  /// These do nothing unless the cluster can afford it now.
  void dismiss(Node& node);
  void lose_disk(Node& node);
  /// Stops the node once it leads nothing, and starts it again.
  void restart_gracefully(Node& node);

  /// As a node does whose folder is damaged: it comes back under a new id, with nothing.
  void rejoin(Node& node);

  /// What keeps the cluster from being whole, with each group as the roster has placed it.
  [[nodiscard]] std::optional<std::string> unrest() const;

 private:
  void operate();
  void gossip(Node& node);
  void add_node(Contact contact);
  void retire(Node& node);
  void ask(Command command);
  void stop_once_drained(Node& node, Micros deadline);
  [[nodiscard]] std::optional<std::string> misplacement() const;
  [[nodiscard]] std::size_t staying() const;
  [[nodiscard]] bool can_spare_a_node() const;

  Stage& stage_;
  World& world_;
  std::deque<Node> all_;
  std::vector<Node*> present_;
  std::set<NodeId> dismissed_;  // Until the roster has released them.
  std::optional<NodeId> lost_;  // Likewise.
  std::vector<NodeId> draining_;
};

}  // namespace muster::simulation
