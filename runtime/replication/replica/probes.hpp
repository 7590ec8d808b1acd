#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "runtime/replication/replica/rollback_detector.hpp"
#include "runtime/replication/replica/timekeeper.hpp"

namespace muster::runtime {

/// The replicas of a shard probe each other once a second. The answers bring the other's clocks to
/// the `Timekeeper`, and its marks to the `RollbackDetector`.
class Probes {
 public:
  Probes(NodeId self, const Log& log, Timekeeper& timekeeper, RollbackDetector& rollback)
      : self_(self), log_(log), timekeeper_(timekeeper), rollback_(rollback) {}

  /// Those that are due, each with its addressee. `level` is the cluster's.
  std::vector<std::pair<NodeId, Probe>> take_due(FeatureLevel level, Instant now);
  [[nodiscard]] std::optional<Instant> deadline() const { return due_at_; }

  /// `leads_in` is zero unless this replica leads.
  [[nodiscard]] ProbeReply answer(NodeId from, const Probe& probe, const Header& applied,
                                  Term leads_in, Now now) const;
  void receive(NodeId from, const ProbeReply& reply, Instant now);

 private:
  NodeId self_;
  const Log& log_;
  Timekeeper& timekeeper_;
  RollbackDetector& rollback_;
  Instant all_due_at_;
  std::optional<Instant> due_at_;
};

}  // namespace muster::runtime
