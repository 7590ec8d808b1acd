#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "actors/broker.hpp"
#include "actors/clock.hpp"
#include "actors/cluster/status.hpp"
#include "actors/node/service.hpp"
#include "runtime/replication/election_timeout.hpp"
#include "tls/certificate.hpp"

namespace muster::supervisors {
struct ChildSpec;
}  // namespace muster::supervisors

namespace muster::actors {

struct ClusterOptions {
  /// Has no storage and no port: it only runs pools, for the cluster at `join`.
  bool worker = false;
  /// Cluster ports of members, any of which will do. A used data folder ignores them.
  std::vector<runtime::Address> join;
  /// In place of `join`: the founding members, from `make_peer_list`. With empty folders they found
  /// a cluster together, and any other node joins it.
  std::vector<runtime::Address> peers;
  /// How long to keep trying either.
  runtime::Millis join_within = std::chrono::seconds{30};

  std::string bind = "127.0.0.1";
  /// Zero takes any free port. Unset takes the one that all `peers` have, or else 7713, or any free
  /// one if that is in use.
  std::optional<std::uint16_t> port;
  /// How the others reach this node. An empty host is the bound address, or the machine's name if
  /// that is a wildcard, unless the node finds itself among `peers`; port zero is the bound port.
  runtime::Address advertise;
  std::uint16_t client_port = 0;
  /// For each shard. Only the founder's counts.
  std::uint32_t voters = 3;
  /// With one, of `context_for_peers`, nodes speak only mutual TLS.
  std::shared_ptr<const tls::Certificate> certificate;
  /// The highest feature level that the node admits to supporting.
  runtime::FeatureLevel max_level = runtime::newest_level;
  runtime::Millis election_timeout = runtime::default_election_timeout;
};

struct NodeOptions {
  std::optional<std::filesystem::path> data;  ///< Unset keeps everything in memory.
  /// How many shards a new data folder gets: by default 4, and 1 in memory. A used folder keeps its
  /// own number.
  std::optional<runtime::ShardId> shards;
  /// Unset keeps the node to itself, with no port.
  std::optional<ClusterOptions> cluster;
  std::shared_ptr<Clock> clock = std::make_shared<Clock>();
  /// Runs, on some actor's thread, if the node has stopped by itself, for a reason that it has
  /// logged: its tree gave up, or it no longer belongs to its cluster.
  std::function<void()> on_failure;
  /// Replaces the process with a new run of its program, and returns only if it cannot. With this,
  /// a node outlasts a full disk, and damage that its cluster can repair. Without it the process
  /// exits, and a node does not wait for space.
  std::function<void()> restart_process;
  /// Called again and again by the constructor, with a phrase such as "waiting for…", while a new
  /// node waits. With this it waits past `join_within`, and until it votes in its shards.
  std::function<void(const std::string&)> on_waiting;
  /// Gives the tree a branch `services`, for the actors of a program that embeds the node.
  bool has_services = false;
};

/// One Muster node: its storage, its actor system and its supervision tree. Thread-safe.
class Node {
 public:
  /// Returns once the node can answer. Throws `std::runtime_error`, with a message for people, if
  /// the data folder is in use, damaged or of a newer format, or the cluster cannot be joined. A
  /// member that restarts does not wait for the others: without them it answers UNAVAILABLE.
  explicit Node(const NodeOptions& options);
  /// Stops the node.
  ~Node();

  /// Stops the tree in reverse order: pools drain, then services, then gateways; leaderships are
  /// handed over, and the store goes last. Afterwards the broker answers UNAVAILABLE. Stopping
  /// twice is harmless.
  /// `last_calls` runs once pools and services have stopped, if the broker still serves.
  void stop(const std::function<void()>& last_calls = {});

  /// Why it has stopped by itself, if it has.
  [[nodiscard]] std::optional<std::string> failure() const;

  /// 40 hex digits, made when the data folder was.
  [[nodiscard]] const std::string& id() const;
  [[nodiscard]] std::shared_ptr<Broker> broker() const;

  /// Fires the timers that are due by the node's clock, and returns once their changes have been
  /// applied. Only a clock that jumps needs it.
  void catch_up();

  /// Starts a child of `gateways`, `pools` or `services`, now and whenever that supervisor is
  /// rebuilt. Throws `std::runtime_error` if the id is taken or the child cannot start.
  void add_gateway(std::string id, ServiceFactory make);
  void add_pool(const supervisors::ChildSpec& pool);
  void add_service(const supervisors::ChildSpec& service);
  /// Stops such a child as a shutdown would, and frees its id. False if there is none.
  bool remove_pool(const std::string& id);
  bool remove_service(const std::string& id);

  [[nodiscard]] supervisors::TreeEntry tree() const;
  /// Kills the actor at a path of the tree, as a crash would. Returns false if none runs there.
  bool restart(std::string_view path);

  /// Never waits. A member is removed with the command `runtime::Dismiss`.
  [[nodiscard]] ClusterStatus cluster() const;

  // These two ask other nodes. Each calls `done` once, within two seconds, on any thread; it must
  // neither block nor throw.

  /// The trees of this node, of the other members, and of the worker nodes. If there are any but
  /// this one, each path starts with the first 8 digits of its node's id.
  void all_trees(std::function<void(std::vector<NodeTree>)> done) const;
  /// As `restart`, for a path of `all_trees` or of `tree`.
  void restart_anywhere(std::string_view path, std::function<void(bool)> done);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace muster::actors
