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

 private:
  using Fault = std::function<void(Node& victim)>;

  [[nodiscard]] std::vector<Fault> planned_work();
  [[nodiscard]] std::vector<Fault> accidents();
  Node& victim();
  void step_wall_clock(Node& node);
  void split(const std::vector<Node*>& side, bool both_ways);

  Stage& stage_;
  World& world_;
  Cluster& cluster_;
  std::vector<Fault> mix_;
  Micros longest_lull_;
  std::uint64_t delicate_crash_;  // One in so many.
  Micros greatest_skew_{0};
  bool stopped_ = false;
};

}  // namespace muster::simulation
