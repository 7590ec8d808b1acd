#pragma once

// Operations on the nodes, their supervision trees and the cluster as a whole.

#include "protocol/spec.hpp"

namespace muster::protocol {

struct AskInfo {
  std::vector<std::string> sections;  ///< None means all.

  [[nodiscard]] bool wants(std::string_view section) const;
};

/// Counted since a gateway last started.
struct Traffic {
  std::uint64_t connected = 0;
  std::uint64_t accepted = 0;
  std::uint64_t rejected = 0;
  std::uint64_t commands = 0;
  std::uint64_t refused = 0;  ///< Commands, for overload.
  std::uint64_t shed = 0;     ///< Connections, for the memory that they held.
  std::uint64_t bytes_in = 0;
  std::uint64_t bytes_out = 0;
};

struct NodeInfo {
  std::string version;
  std::string node_id;
  std::int64_t process_id = 0;
  std::uint16_t port = 0;
  std::chrono::seconds uptime{0};
  std::size_t max_connections = 0;
  std::size_t buffered_bytes = 0;
  std::size_t resident_bytes = 0;
  runtime::Micros system_time{0};
  runtime::Micros user_time{0};
  Traffic traffic;
  runtime::Totals totals;
};

/// The cluster as one node sees it.
struct ClusterReport {
  struct Node {
    std::string id;
    std::string address;  ///< Of its cluster port, if it has one.
    std::uint16_t port = 0;
    bool up = false;
    bool leaving = false;
    bool draining = false;
    bool self = false;
    runtime::FeatureLevel level{};
    runtime::Millis clock_error{0};
  };
  struct Shard {
    std::size_t id = 0;
    std::string leader;  ///< Empty if it has none.
    std::vector<std::string> voters;
    std::vector<std::string> standbys;
  };

  std::vector<Node> nodes;
  std::vector<Shard> shards;
  runtime::FeatureLevel level{};
};

/// An entry of a supervision tree.
struct Branch {
  std::string path;
  std::string kind;
  std::string state;
  std::uint64_t restarts = 0;
  std::string last_exit;
  std::vector<Branch> children;
};

struct TreeOfNode {
  std::string node;
  bool worker = false;
  Branch root;
};

struct RemoveNode {
  std::string id;  ///< Or its start.
};

struct RestartActor {
  std::string path;
};

struct AdvanceClock {
  runtime::Millis by{0};
};

struct OpenedBackup {
  std::uint64_t id = 0;
  std::uint32_t format = 0;
  runtime::BackupBegun begun;
};

/// Only the server reads this one's reply.
extern const Spec<AskInfo, NodeInfo> get_info;
/// The lines of Disque's CLUSTER NODES.
extern const Spec<Empty, std::string> list_nodes;
extern const Spec<Empty, ClusterReport> get_cluster;
extern const Spec<RemoveNode, runtime::Done> remove_node;
extern const Spec<Empty, std::vector<TreeOfNode>> get_tree;
extern const Spec<RestartActor, runtime::Done> restart_actor;
extern const Spec<AdvanceClock, runtime::Done> advance_clock;
extern const Spec<Empty, OpenedBackup> begin_backup;
extern const Spec<runtime::ReadBackup, runtime::BackupPiece> read_backup;
extern const Spec<runtime::EndBackup, runtime::Done> end_backup;

}  // namespace muster::protocol
