#pragma once

#include <map>
#include <memory>
#include <optional>

#include "runtime/replication/actions.hpp"
#include "runtime/replication/replica/checkpoints.hpp"
#include "runtime/replication/replica/departure.hpp"
#include "runtime/replication/replica/leader.hpp"
#include "runtime/replication/replica/probes.hpp"
#include "runtime/replication/replica/reconfigurer.hpp"
#include "runtime/replication/replica/snapshots.hpp"
#include "runtime/shard/state.hpp"

namespace muster::runtime {

/// One node's copy of one shard: events in, actions out. It has no clock or thread, and touches the
/// disk only through its two stores, so that it runs unchanged in a simulation.
///
/// Its driver gives it whatever events have come, and then calls `propose`, `apply` and `propose`
/// again, carrying out `take_actions` after each. It does so again no later than `deadline`.
class Replica {
 public:
  Replica(const ReplicaOptions& options, LogStore& logs, StateStore& store, Now now,
          Marks marks = {});

  void receive(NodeId from, ToReplica message, Now now);
  /// A write, and all before it, has been synced.
  void synced(std::uint64_t serial, bool low_on_space, Now now);
  /// The reply to one of `Actions::deliveries`.
  void delivered(ShardId to, const Reply& reply);
  void set_target(GroupTarget target);

  /// Adds to the log: what has been requested, ticks, and Raft's own business.
  void propose(Now now);
  /// Applies a bounded run of committed entries.
  void apply(Now now);
  /// Whether `apply` has entries to apply, or a cache to write out.
  [[nodiscard]] bool has_work_to_apply() const;
  Actions take_actions();
  [[nodiscard]] std::optional<Instant> deadline(Now now);

  /// Hands the cached state to the store, so that a restart has less to replay.
  void flush() { checkpoints_.flush(*state_); }

  [[nodiscard]] ReplicaStatus status() const;
  [[nodiscard]] const Roster& roster() const { return state_->header.roster; }
  [[nodiscard]] LogIndex applied() const { return state_->header.applied_index; }
  /// To be stored when `Actions::marked` says so, and after `RolledBack` or `Diverged`.
  [[nodiscard]] const Marks& marks() const { return rollback_.marks(); }
  /// How far this node's wall clock is ahead of the one that the shard goes by.
  [[nodiscard]] Micros clock_error(Now now) const;

 private:
  bool admit(NodeId from, const ToReplica& message);
  void follow_role(Now now);
  void begin_leading(Now now);
  /// With the shard's time of day in place of this node's, for a leader.
  [[nodiscard]] Now corrected(Now now) const { return {now.instant, now.wall - clock_error_}; }
  std::unique_ptr<State> load_state();
  void check_seen(const Mark& mark);
  std::size_t apply_next(Now now);
  void require_support(FeatureLevel level) const;
  [[nodiscard]] LogIndex applicable() const;
  void underway(NodeId server, ChannelKind kind, Instant now);
  void receive_chunk(NodeId from, const SnapshotChunk& chunk);
  void send_snapshots(Now now);
  void ask_to_leave(Instant now);
  void dismiss(NodeId server, const AskToLeave& ask);
  void leave(const Dismissal& dismissal);
  /// Whether it has dropped its copy, and has not yet been sent as much again.
  [[nodiscard]] bool lacks_what_it_had() const;
  void send(NodeId to, std::variant<ToReplica, ToRouter> message);

  ReplicaOptions options_;
  StateStore& store_;
  Random random_;
  Actions actions_;
  std::unique_ptr<State> state_;
  Log log_;
  Raft raft_;
  std::optional<Leader> leader_;
  Reconfigurer reconfigurer_{options_.raft.self, raft_, log_};
  Timekeeper timekeeper_{options_.raft.self, log_};
  RollbackDetector rollback_;
  Probes probes_{options_.raft.self, log_, timekeeper_, rollback_};
  Checkpoints checkpoints_{options_, store_, log_, raft_};
  GroupTarget target_;
  Term barrier_term_ = 0;
  bool low_on_space_ = false;
  /// As of the latest `propose`, which stamps the entries. Reads and deadlines can make do with it.
  Micros clock_error_{0};

  /// Meanwhile Raft goes on, but nothing is applied, and requests are left waiting.
  bool waits_for_store_ = false;

  std::map<NodeId, SnapshotSender> senders_;
  SnapshotReceiver receiver_;
  Departure departure_;
};

}  // namespace muster::runtime
