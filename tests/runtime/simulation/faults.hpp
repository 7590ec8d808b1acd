#pragma once

#include "tests/runtime/simulation/cluster.hpp"

namespace muster::simulation {

/// Does harm at random moments. Each seed has its own mix of kinds, and its own pace.
class Faults {
 public:
  Faults(Stage& stage, Cluster& cluster);

  void start();
  /// Also undoes what can be undone: the network and the disks heal, the clocks agree, and the
  /// nodes that are down start.
  void stop();
  /// May crash the node within the next few milliseconds.
  void tempt(Node& node);
  void crash(Node& node, Micros longest_outage);
  void rolled_back(Node& node, const RolledBack& fault);

 private:
  using Fault = std::function<void(Node& victim)>;

  [[nodiscard]] std::vector<Fault> planned_work();
  [[nodiscard]] std::vector<Fault> accidents();
  Node& victim();
  void step_wall_clock(Node& node);
  void start_with_wrong_clock(Node& node);
  void copy_folder(Node& node);
  [[nodiscard]] bool would_be_noticed(const Node& node,
                                      const std::vector<Node::ShardCopy>& folder) const;
  void put_back(Node& node, const std::vector<Node::ShardCopy>& folder);
  void split(const std::vector<Node*>& side, bool both_ways);

  Stage& stage_;
  World& world_;
  Cluster& cluster_;
  std::vector<Fault> mix_;
  Micros longest_lull_;
  std::uint64_t delicate_crash_;  // One in so many.
  Micros greatest_skew_{0};
  bool stopped_ = false;
  Node* wrong_clock_ = nullptr;
  /// Other faults wait meanwhile: with their help an older copy can slip through.
  Node* going_back_ = nullptr;
};

}  // namespace muster::simulation
