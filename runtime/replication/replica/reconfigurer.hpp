#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "runtime/replication/replica/raft.hpp"
#include "runtime/replication/replica/timekeeper.hpp"

namespace muster::runtime {

/// What the cluster wants of one shard's group.
struct GroupTarget {
  /// The servers that should vote; the first should lead. Empty leaves the group as it is.
  std::vector<NodeId> voters;
  /// Nodes that are shutting down, and should lead nothing.
  std::vector<NodeId> draining;
  FeatureLevel level = first_level;  ///< The cluster's, for a leader to log.
};

/// Moves a leader's group towards its target, by one server at a time. A newcomer first follows
/// as a standby, and votes once it has caught up; a voter is dropped once its successor votes.
class Reconfigurer {
 public:
  /// How far a server's wall clock is from the shard's.
  using ClockError = std::function<Micros(NodeId)>;

  Reconfigurer(NodeId self, Raft& raft, const Log& log) : self_(self), raft_(raft), log_(log) {}

  /// Takes the next step, if one is safe now. The leader must have applied an entry of its term.
  void act(const GroupTarget& target, const ClockError& clock_error, Instant now);

 private:
  [[nodiscard]] std::optional<std::vector<Server>> next_group(const GroupTarget& target) const;
  [[nodiscard]] NodeId successor(const GroupTarget& target, const ClockError& clock_error,
                                 Instant now);
  [[nodiscard]] bool disk_stalls(Instant now);
  [[nodiscard]] bool caught_up(NodeId server) const;
  [[nodiscard]] bool has_quorum(const std::vector<Server>& servers) const;

  NodeId self_;
  Raft& raft_;
  const Log& log_;
  Term term_ = 0;
  Instant leads_since_;
  std::optional<Instant> preferred_fit_since_;
  LogIndex durable_ = 0;
  Instant disk_well_at_;
  bool waits_for_disk_ = false;
};

}  // namespace muster::runtime
