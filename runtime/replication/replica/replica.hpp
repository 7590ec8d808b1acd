#pragma once

#include <map>
#include <memory>
#include <optional>

#include "runtime/replication/actions.hpp"
#include "runtime/replication/replica/departure.hpp"
#include "runtime/replication/replica/leader.hpp"
#include "runtime/replication/replica/log.hpp"
#include "runtime/replication/replica/raft.hpp"
#include "runtime/replication/replica/reconfigurer.hpp"
#include "runtime/replication/replica/rollback_detector.hpp"
#include "runtime/replication/replica/snapshots.hpp"
#include "runtime/replication/replica/timekeeper.hpp"
#include "runtime/shard/state.hpp"

namespace muster::runtime {

struct ReplicaOptions {
  RaftOptions raft;
  ShardId shard = 0;
  ShardId shards = 1;
  /// The state's cache is written out when it holds this much.
  std::size_t cache_bytes = 12 << 20;
  /// The state is made durable after this much log, which bounds the replay at a restart.
  std::size_t checkpoint_bytes = 32 << 20;
  /// Log kept for servers that are away, and for one that is catching up.
  std::size_t trailing_bytes = 32 << 20;
  std::size_t catch_up_bytes = std::size_t{1} << 30;
  std::size_t snapshot_chunk_bytes = 1 << 20;
  /// The same on every replica, or they diverge.
  std::size_t budget_bytes = limits::budget_bytes;
  /// State or an entry of a higher level is thrown as a `StorageFault`.
  FeatureLevel supports = newest_level;
};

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
  /// Whether `apply` has more to do than to look.
  [[nodiscard]] bool has_work_to_apply() const;
  Actions take_actions();
  [[nodiscard]] std::optional<Instant> deadline(Now now);

  /// Hands the cached state to the store, so that a restart has less to replay.
  void flush();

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
  /// With the shard's time of day in place of this node's.
  [[nodiscard]] Now corrected(Now now) const;
  void send_probes(Instant now);
  void answer_probe(NodeId from, const Probe& probe, Now now);
  void receive_probe_reply(NodeId from, const ProbeReply& reply, Instant now);
  void apply_next(Now now);
  void require_support(FeatureLevel level) const;
  void checkpoint(Now now);
  void tidy(Instant now);
  [[nodiscard]] LogIndex applicable() const;
  [[nodiscard]] bool cache_is_full() const;
  [[nodiscard]] LogIndex first_needed_entry() const;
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
  Instant probe_all_at_;
  std::optional<Instant> probe_at_;
  GroupTarget target_;
  Term barrier_term_ = 0;
  bool low_on_space_ = false;

  /// Meanwhile Raft goes on, but nothing is applied, and requests are left waiting.
  bool waits_for_store_ = false;
  std::size_t unflushed_bytes_ = 0;
  std::size_t bytes_since_checkpoint_ = 0;
  LogIndex checkpoint_index_ = 0;
  std::optional<Instant> look_for_checkpoint_at_;
  std::optional<Instant> tidy_at_;

  std::map<NodeId, SnapshotSender> senders_;
  SnapshotReceiver receiver_;
  Departure departure_;
};

}  // namespace muster::runtime
