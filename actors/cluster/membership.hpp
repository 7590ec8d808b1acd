#pragma once

#include <atomic>
#include <condition_variable>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "actors/cluster/peer_protocol.hpp"
#include "actors/cluster/status.hpp"
#include "actors/entropy.hpp"
#include "runtime/model/command.hpp"
#include "runtime/replication/replica/reconfigurer.hpp"
#include "runtime/storage/storage.hpp"

namespace muster::actors {

/// What one node knows of its cluster: the latest roster that it has seen, and what its own
/// replicas and its peers last said of themselves. Thread-safe.
class Membership {
 public:
  /// The roster is kept in `file`, if there is one, so that a node knows whom to dial before any
  /// shard has a leader. Throws `StorageFault`, as does `adopt`.
  Membership(const runtime::Identity& identity, std::optional<std::filesystem::path> file);

  // These two come before the node starts.

  void support_at_most(runtime::FeatureLevel level) { supports_ = level; }
  /// For a node on its own, which has nobody's upgrade to wait for.
  void stand_alone() { level_ = supports_; }

  /// Has this node enrol itself, or correct its entry.
  void announce(const runtime::Contact& contact, std::uint32_t voters);
  /// Returns false if the roster does not list this node as announced by then.
  bool wait_until_enrolled(runtime::Millis limit) const;

  /// Takes a committed roster, if it is newer, or the founding roster, if it has none.
  void adopt(const runtime::Roster& roster);
  void set_replica_status(runtime::ShardId shard, runtime::ReplicaStatus status);
  /// How far this node's wall clock is off, by the other voters of a shard. Zero if it is right.
  void set_clock_error(runtime::ShardId shard, runtime::Millis error);
  void begin_draining();
  void heard(runtime::NodeId node, Report report);
  void lost(runtime::NodeId node);

  /// Tells this run of the node from any other.
  [[nodiscard]] std::uint64_t process() const { return process_; }
  /// Grows whenever the result of `report` or of `target` may have changed.
  [[nodiscard]] std::uint64_t revision() const { return revision_; }
  /// The cluster's feature level.
  [[nodiscard]] runtime::FeatureLevel level() const { return level_; }
  [[nodiscard]] runtime::FeatureLevel supports() const { return supports_; }
  /// Whether the cluster has no more than one member.
  [[nodiscard]] bool is_alone() const { return alone_; }
  [[nodiscard]] runtime::Roster roster() const;
  [[nodiscard]] Report report() const;
  [[nodiscard]] runtime::GroupTarget target(runtime::ShardId shard) const;
  [[nodiscard]] ClusterStatus status() const;
  /// The change to the roster that this node should ask for now: its own enrolment, or, if it leads
  /// shard 0, the dropping of a member that all shards have moved off.
  [[nodiscard]] std::optional<runtime::Command> roster_change() const;

 private:
  struct Leadership {
    runtime::NodeId leader;
    const runtime::ReplicaStatus* status;
  };

  [[nodiscard]] bool enrolled() const;
  [[nodiscard]] std::optional<Leadership> leadership(runtime::ShardId shard) const;
  [[nodiscard]] bool released(runtime::NodeId node) const;

  runtime::NodeId self_;
  runtime::ShardId shards_;
  std::optional<std::filesystem::path> file_;
  std::uint64_t process_ = draw_entropy();
  std::atomic<std::uint64_t> revision_ = 1;
  runtime::FeatureLevel supports_ = runtime::newest_level;
  std::atomic<runtime::FeatureLevel> level_ = runtime::first_level;
  std::atomic<bool> alone_ = true;

  mutable std::mutex mutex_;
  mutable std::condition_variable roster_changed_;
  runtime::Roster roster_;
  std::optional<runtime::Enrol> announcement_;
  std::map<runtime::ShardId, runtime::Millis> clock_errors_;
  std::map<runtime::NodeId, Report> reports_;  // Its own, and those of the peers that are up.
};

}  // namespace muster::actors
