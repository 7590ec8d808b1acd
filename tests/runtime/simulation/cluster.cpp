#include "tests/runtime/simulation/cluster.hpp"

#include "tests/runtime/simulation/describe.hpp"

namespace muster::simulation {

void Cluster::found() {
  add_node({"founder"});
  operate();
}

Node* Cluster::leader(ShardId shard) const {
  for (Node* node : present_) {
    const Replica* replica = node->replica(shard);
    if (replica == nullptr) continue;
    const ReplicaStatus status = replica->status();
    if (status.leading && status.term == stage_.history.latest_term(shard)) return node;
  }
  return nullptr;
}

void Cluster::dismiss(Node& node) {
  const auto stays = [&](const Member& member) {
    return member.id != node.id() && !member.leaving && !dismissed_.contains(member.id);
  };
  if (lost_ || stage_.history.roster().find(node.id()) == nullptr ||
      std::ranges::none_of(stage_.history.roster().members, stays) ||
      (stage_.plan.calm && unrest())) {
    return;
  }
  world_.trace("n{} is dismissed", node.id());
  dismissed_.insert(node.id());
}

void Cluster::lose_disk(Node& node) {
  if (!can_spare_a_node()) return;
  world_.trace("n{} loses its disk", node.id());
  world_.saw(Sight::disk_lost);
  if (world_.one_in(2)) return rejoin(node);
  lost_ = node.id();
  retire(node);
  dismissed_.insert(node.id());
}

void Cluster::rejoin(Node& node) {
  lost_ = node.id();
  retire(node);
  add_node(node.contact());
}

void Cluster::restart_gracefully(Node& node) {
  if (!node.up() || !draining_.empty() || (stage_.plan.calm && !can_spare_a_node())) return;
  // A large entry can keep every heir behind for longer than a node waits for one.
  if (stage_.plan.calm && stage_.plan.slow_links) return;
  world_.trace("n{} drains", node.id());
  draining_ = {node.id()};
  stop_once_drained(node, world_.now() + 2s);
}

std::optional<std::string> Cluster::unrest() const {
  const Roster& roster = stage_.history.roster();
  if (!draining_.empty()) return "a node is restarting";
  if (!dismissed_.empty() || lost_ || present_.size() != stage_.plan.nodes ||
      roster.members.size() != present_.size()) {
    return misplacement().value_or("the roster does not list the planned nodes");
  }
  return misplacement();
}

/// Repeats each request until the roster shows it, whatever the answers were.
void Cluster::operate() {
  const Roster& roster = stage_.history.roster();
  const FeatureLevel supports = world_.now() < stage_.plan.upgrade_at ? 2 : newest_level;
  for (Node* node : std::vector{present_}) {
    const Member* known = roster.find(node->id());
    if (roster.has_removed(node->id())) {
      retire(*node);
    } else if (known == nullptr || known->supports < supports) {
      ask(Enrol{node->id(), node->contact(), stage_.plan.voters, supports});
    }
  }
  std::erase_if(dismissed_, [&](NodeId node) { return roster.has_removed(node); });
  if (lost_ && roster.has_removed(*lost_)) lost_.reset();
  for (const Member& member : roster.members) {
    if (!member.leaving && dismissed_.contains(member.id)) ask(Dismiss{member.id});
    if (member.leaving && !misplacement()) ask(Dismiss{.node = member.id, .released = true});
  }
  if (roster.version > 0 && staying() < stage_.plan.nodes && world_.one_in(3))
    add_node({fmt::format("host{}", all_.size())});
  world_.after(world_.between(100ms, 400ms), [this] { operate(); });
}

void Cluster::gossip(Node& node) {
  if (std::ranges::count(present_, &node) == 0) return;
  if (node.up() && !node.paused()) {
    if (const Replica* own = node.replica(0)) node.learn(own->roster(), draining_);
    const Node& peer = *world_.pick(present_);
    if (peer.up() && !peer.paused() && stage_.network.reaches(peer.id(), node.id()))
      node.learn(peer.roster(), draining_);
  }
  world_.after(world_.between(10ms, stage_.plan.weather.gossip_interval),
               [this, &node] { gossip(node); });
}

void Cluster::add_node(Contact contact) {
  const NodeId id = all_.size() + 1;
  Node& node = all_.emplace_back(stage_, id, std::move(contact), id == 1);
  present_.push_back(&node);
  node.start();
  gossip(node);
}

void Cluster::retire(Node& node) {
  world_.saw(Sight::member_removed);
  std::erase(present_, &node);
  node.crash(true);
}

void Cluster::ask(Command command) {
  Node& node = *world_.pick(present_);
  if (node.up()) node.submit(std::move(command), [](Reply&&) {});
}

void Cluster::stop_once_drained(Node& node, Micros deadline) {
  // The first look comes after the gossip, so that no handover to the node is still under way.
  world_.after(150ms, [this, &node, deadline] {
    bool leads = false;
    for (ShardId shard = 0; shard < stage_.plan.replica.shards; ++shard)
      leads |= leader(shard) == &node;
    if (leads && world_.now() < deadline) return stop_once_drained(node, deadline);
    require(!leads || !stage_.plan.calm, "n{} could not hand its shards over", node.id());
    node.crash(true);
    world_.after(world_.between(100ms, 1500ms), [this, &node] {
      if (std::ranges::count(present_, &node) > 0) node.start();
      // Another node must not stop before this one has caught up.
      world_.after(1s, [this] { draining_.clear(); });
    });
  });
}

std::optional<std::string> Cluster::misplacement() const {
  const Roster& roster = stage_.history.roster();
  if (roster.version == 0) return "the founder is not enrolled";
  for (ShardId shard = 0; shard < stage_.plan.replica.shards; ++shard) {
    Node* node = leader(shard);
    if (node == nullptr) return fmt::format("s{} has no leader", shard);
    const ReplicaStatus status = node->replica(shard)->status();
    std::vector<Server> wanted;
    for (const NodeId voter : roster.placement.at(shard)) wanted.push_back({voter, true});
    if (!status.settled || !std::ranges::is_permutation(status.servers, wanted))
      return fmt::format("s{} is {} and not {}", shard, describe(status.servers), describe(wanted));
  }
  for (const Node* node : present_) {
    if (node->roster().placement != roster.placement)
      return fmt::format("n{} has an old roster", node->id());
  }
  return std::nullopt;
}

std::size_t Cluster::staying() const {
  return std::ranges::count_if(present_,
                               [&](const Node* node) { return !dismissed_.contains(node->id()); });
}

/// Every group has three voters or more, and nothing is about to change that.
bool Cluster::can_spare_a_node() const { return !unrest(); }

}  // namespace muster::simulation
