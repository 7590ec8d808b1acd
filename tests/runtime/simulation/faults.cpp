#include "tests/runtime/simulation/faults.hpp"

namespace muster::simulation {

Faults::Faults(Stage& stage, Cluster& cluster)
    : stage_(stage),
      world_(stage.world),
      cluster_(cluster),
      mix_(planned_work()),
      longest_lull_(world_.pick<Micros>({600ms, 1500ms, 3s})),
      delicate_crash_(stage.plan.calm ? 0 : world_.pick<std::uint64_t>({0, 40, 8})) {
  if (stage.plan.calm) return;
  for (const Fault& accident : accidents()) mix_.insert(mix_.end(), world_.below(4), accident);
}

void Faults::start() {
  world_.after(world_.between(stage_.plan.calm ? 400ms : 0ms, longest_lull_), [this] {
    if (stopped_) return;
    const Fault fault = world_.pick(mix_);
    if (going_back_ == nullptr) fault(victim());
    start();
  });
}

void Faults::stop() {
  world_.trace("the faults stop");
  stopped_ = true;
  stage_.network.heal();
  // No job is left to wait for a time that only some clock has shown.
  stage_.wall_skew = greatest_skew_;
  for (Node* node : cluster_.nodes()) {
    node->set_wall_skew(greatest_skew_);
    node->set_wall_error(0s);
    node->mend_disk();
    node->start();
  }
}

void Faults::tempt(Node& node) {
  if (stopped_ || going_back_ != nullptr || !world_.one_in(delicate_crash_)) return;
  world_.after(world_.between(0ms, 8ms), [this, &node] { crash(node, 10ms); });
}

std::vector<Faults::Fault> Faults::planned_work() {
  return {
      [this](Node& node) {
        // A group of one has only its own clock.
        if (wrong_clock_ == nullptr) cluster_.dismiss(node);
      },
      [this](Node& node) { start_with_wrong_clock(node); },
      [this](Node& node) { cluster_.restart_gracefully(node); },
      [this](Node& node) { step_wall_clock(node); },
      [this](Node& node) { stage_.network.flap(world_.pick(cluster_.nodes())->id(), node.id()); },
  };
}

std::vector<Faults::Fault> Faults::accidents() {
  return {
      [this](Node& node) { crash(node, 4s); },
      [this](Node& node) { crash(node, 20ms); },
      [this](Node& /*node*/) {
        for (Node* each : cluster_.nodes()) crash(*each, 1s);
      },
      [this](Node& node) { node.pause(world_.between(10ms, 4s)); },
      [this](Node& node) {
        node.kill_replica(static_cast<ShardId>(world_.below(stage_.plan.replica.shards)));
      },
      [](Node& node) { node.kill_router(); },
      [this](Node& node) { cluster_.lose_disk(node); },
      [this](Node& node) { copy_folder(node); },
      [this](Node& node) {
        const auto shard = static_cast<ShardId>(world_.below(stage_.plan.replica.shards));
        node.fail_next_write(world_.one_in(2) ? std::optional{shard} : std::nullopt);
      },
      [this](Node& node) { node.fill_disk(world_.between(100ms, 4s)); },
      [this](Node& node) { node.slow_down_state(world_.between(10ms, 3s)); },
      [this](Node& node) { split({&node}, true); },
      [this](Node& node) {
        split({&node, &victim()}, true);
      },
      [this](Node& node) { split({&node}, false); },
      [this](Node& node) {
        for (const Node* each : cluster_.nodes()) stage_.network.flap(each->id(), node.id());
      },
  };
}

/// A leader more often than not.
Node& Faults::victim() {
  Node* leader = cluster_.leader(static_cast<ShardId>(world_.below(stage_.plan.replica.shards)));
  return leader != nullptr && world_.one_in(2) ? *leader : *world_.pick(cluster_.nodes());
}

void Faults::crash(Node& node, Micros longest_outage) {
  node.crash(!world_.one_in(3));
  world_.after(world_.between(0ms, longest_outage), [this, &node] {
    if (std::ranges::count(cluster_.nodes(), &node) > 0) node.start();
  });
}

void Faults::step_wall_clock(Node& node) {
  const Micros step = world_.between(-stage_.plan.clock_step, stage_.plan.clock_step);
  world_.trace("the clock of n{} is set by {} ms", node.id(), step / 1ms);
  node.set_wall_skew(node.wall_skew() + step);
  greatest_skew_ = std::max(greatest_skew_, node.wall_skew());
}

void Faults::start_with_wrong_clock(Node& node) {
  // Only at level 3 do members compare their clocks, and what they have seen of each other's logs.
  if (wrong_clock_ != nullptr || cluster_.unrest() || stage_.plan.upgrades()) return;
  const auto error = world_.pick<Micros>({24h * 365, 72h, -72h, WallTime{} - first_day + 24h});
  world_.trace("the clock of n{} is off by {} h", node.id(), error / 1h);
  world_.saw(Sight::wrong_clock);
  wrong_clock_ = &node;
  node.set_wall_error(error);
  stage_.plan.calm ? cluster_.restart_gracefully(node) : crash(node, 1s);
  // The others remember a clock for a while, so the next wrong one is a later run's.
  world_.after(world_.between(2s, 20s), [&node] { node.set_wall_error(0s); });
}

void Faults::copy_folder(Node& node) {
  // A copy that is the sole voter of a group would go on alone until it meets the others.
  if (cluster_.unrest() || stage_.plan.upgrades()) return;
  world_.after(world_.between(100ms, 3s), [this, &node, folder = node.copy_folder()] {
    const auto is_well = [](const Node* each) { return each->up() && !each->paused(); };
    if (stopped_ || going_back_ != nullptr || cluster_.unrest() ||
        !std::ranges::all_of(cluster_.nodes(), is_well) ||
        std::ranges::count(cluster_.nodes(), &node) == 0 || !would_be_noticed(node, folder)) {
      return;
    }
    going_back_ = &node;
    stage_.network.heal();
    for (Node* each : cluster_.nodes()) each->mend_disk();
    node.crash(true);
    world_.after(world_.between(3s, 4s), [this, &node, folder] { put_back(node, folder); });
  });
}

/// Whether another member has seen more of the node than the copy has.
bool Faults::would_be_noticed(const Node& node, const std::vector<Node::ShardCopy>& folder) const {
  for (Node* other : cluster_.nodes()) {
    for (const Node::ShardCopy& copy : folder) {
      const Replica* replica = other->replica(copy.log.shard);
      if (replica == nullptr || copy.log.head.last == 0) continue;
      const auto& voters = stage_.history.roster().placement.at(copy.log.shard);
      if (std::ranges::count(voters, other->id()) == 0) continue;
      for (const Marks::Peer& peer : replica->marks().peers) {
        if (peer.id == node.id() && peer.mark.index > copy.log.head.last) return true;
      }
    }
  }
  return false;
}

void Faults::put_back(Node& node, const std::vector<Node::ShardCopy>& folder) {
  if (node.up() || !would_be_noticed(node, folder)) {
    going_back_ = nullptr;
    return node.start();
  }
  // If the answer to its first probe were overtaken, the leader could bring the copy up to date
  // before it is told. It would then rightly go on, and this fault could check nothing.
  stage_.network.set_reliable(true);
  node.put_back(folder);
  node.start();
  world_.after(10s, [this, &node] {
    require(going_back_ != &node, "n{} goes on with an older copy of its folder", node.id());
  });
}

void Faults::rolled_back(Node& node, const RolledBack& fault) {
  require(going_back_ == &node, "n{} was wrongly told: {}", node.id(), fault.what());
  world_.trace("n{} rejoins: {}", node.id(), fault.what());
  world_.saw(Sight::disk_went_back);
  going_back_ = nullptr;
  stage_.network.set_reliable(false);
  cluster_.rejoin(node);
}

/// Cuts `side` off from the rest: wholly, or else each link in one direction or not at all.
void Faults::split(const std::vector<Node*>& side, bool both_ways) {
  for (const Node* inside : side) {
    for (Node* outside : cluster_.nodes()) {
      if (std::ranges::count(side, outside) > 0) continue;
      const std::uint64_t way = world_.below(3);
      if (both_ways || way == 0) stage_.network.cut(inside->id(), outside->id());
      if (both_ways || way == 1) stage_.network.cut(outside->id(), inside->id());
    }
  }
  world_.after(world_.between(50ms, 7s), [this] { stage_.network.heal(); });
}

}  // namespace muster::simulation
