#pragma once

#include <deque>

#include "runtime/replication/router/router.hpp"
#include "tests/runtime/simulation/network.hpp"
#include "tests/runtime/simulation/process.hpp"
#include "tests/runtime/simulation/rules/history.hpp"

namespace muster::simulation {

class Node;

/// What all nodes share.
struct Stage {
  World& world;
  const Plan& plan;
  Network network{world, plan};
  History history{world, plan};
  std::function<void(Node&)> on_start;
  /// A node has just done something that a crash right now would put to the test.
  std::function<void(Node&)> on_delicate_moment;
  /// A write has failed, and the node's process exits.
  std::function<void(Node&)> on_halt;
  /// A replica has been told that its disk has gone back.
  std::function<void(Node&, const RolledBack&)> on_rolled_back;
  Micros wall_skew{0};  ///< Of a new node.
};

/// One data folder, and the process that serves it: a router, and a replica of every shard. It
/// drives them as the actors in actors/ do. An object lasts for the whole run, through any crash.
class Node {
 public:
  Node(Stage& stage, NodeId id, Contact contact, bool founder);
  Node(const Node&) = delete;

  [[nodiscard]] NodeId id() const { return process_.id; }
  [[nodiscard]] const Contact& contact() const { return contact_; }
  [[nodiscard]] bool up() const { return router_ != nullptr; }
  [[nodiscard]] bool paused() const { return process_.paused_until > world_.now(); }
  /// Null while that replica is down.
  [[nodiscard]] Replica* replica(ShardId shard);
  [[nodiscard]] const HashedState& store(ShardId shard) const { return shards_.at(shard).store; }

  /// For whatever else lives in the process, and dies with it.
  Actor& tenant() { return tenant_; }
  void submit(Operation operation, Answer answer);
  [[nodiscard]] std::uint64_t router_kills() const { return router_kills_; }
  /// For how long in all the router has been unable to take calls.
  [[nodiscard]] Micros stalled() const { return stalled_; }
  /// Whether the router has sent nothing for longer than it waits to repeat a request.
  [[nodiscard]] bool quiet() const { return world_.now() / 1s > busy_second_ + 2; }

  /// Its own copy, which outlives a crash.
  [[nodiscard]] const Roster& roster() const { return roster_; }
  /// Of the cluster, as far as its router knows.
  [[nodiscard]] FeatureLevel level() const {
    return stage_.plan.upgrades() ? std::max<FeatureLevel>(2, roster_.level) : newest_level;
  }
  void learn(const Roster& roster, const std::vector<NodeId>& draining);

  void start();
  void crash(bool noticed);
  void pause(Micros duration);
  void kill_replica(ShardId shard);
  void kill_router();
  /// As the node's clients have it.
  [[nodiscard]] WallTime wall() const { return process_.now().wall - process_.wall_error; }
  void set_wall_error(Micros error) { process_.wall_error = error; }
  [[nodiscard]] Micros wall_skew() const { return process_.wall_skew; }
  void set_wall_skew(Micros skew) { process_.wall_skew = skew; }
  /// The next write of the log fails, or else that of one shard's state.
  void fail_next_write(std::optional<ShardId> state);
  void fill_disk(Micros duration) { full_until_ = world_.now() + duration; }
  /// The stores of all its shards ask to wait for so long.
  void slow_down_state(Micros duration);
  void mend_disk();

  /// What a crash would leave of one shard at the least.
  struct ShardCopy {
    LogWrite log;
    HashedState state;
    Marks marks;
  };
  [[nodiscard]] std::vector<ShardCopy> copy_folder();
  /// While the node is down.
  void put_back(const std::vector<ShardCopy>& folder);

 private:
  struct Shard {
    Shard(Node& node, ShardId id)
        : id(id), store(node.world_), actor(node.process_, [&node, this] { node.settle(*this); }) {}

    ShardId id;
    StateDisk store;
    Actor actor;
    std::optional<Replica> replica;
    std::multimap<std::string, NodeId> watchers;  // In place of the queues' actors.
    std::uint64_t compared_hash = 0;
    Marks marks;
    Marks written_back;  // What is left of them after a power cut.
  };

  void receive(Envelope&& envelope);
  void open(Shard& shard);
  void close(Shard& shard);
  void set_target(Shard& shard);
  void settle(Shard& shard);
  void halt();
  void carry_out(Shard& shard, Actions actions);
  void store(Shard& shard, LogWrite write);
  void audit(Shard& shard, LogIndex applied_before);
  void settle_router();

  Stage& stage_;
  World& world_;
  Contact contact_;
  Process process_;
  LogDisk logs_;
  Micros full_until_{0};
  std::deque<Shard> shards_;
  Roster roster_;
  std::vector<NodeId> draining_;

  std::unique_ptr<Router> router_;
  std::uint64_t router_kills_ = 0;
  std::optional<Micros> winds_down_since_;
  Actor router_actor_{process_, [this] { settle_router(); }};
  bool router_attended_ = false;
  std::vector<std::pair<Operation, Answer>> calls_;
  Ticket last_ticket_ = 0;
  Micros stalled_{0};
  std::int64_t busy_second_ = 0;
  int requests_ = 0;  // In that second.
  Actor tenant_{process_};
};

}  // namespace muster::simulation
