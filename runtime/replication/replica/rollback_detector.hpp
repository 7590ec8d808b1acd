#pragma once

// Raft assumes that no disk forgets. A member that is started on an older copy of its folder has
// forgotten entries that it acknowledged, and can help to elect a leader that lacks them. So each
// replica keeps marks of how far it, and each of the others, has held the committed log.
//
// - A replica that is told of a mark beyond its own log has been rolled back. Its node rejoins as a
//   new member, as after any damage.
// - If no member that is up has such a mark, the group may go on without those entries. A replica
//   that still has them must not give them up: its node stops, and keeps its folder.

#include <vector>

#include "runtime/model/storage_fault.hpp"
#include "runtime/replication/replica/raft.hpp"
#include "runtime/shard/records.hpp"

namespace muster::runtime {

/// The cluster has gone on without entries that this replica knows to be committed.
class Diverged : public StorageFault {
 public:
  explicit Diverged(ShardId shard);
};

/// This replica lacks committed entries that it once had.
class RolledBack : public Damage {
 public:
  RolledBack(ShardId shard, LogIndex had, LogIndex has);
};

/// What a replica keeps beside its log. They are written before each answer leaves, so that after
/// `kill -9` they cover every change that was answered. They are not synced: a power cut leaves
/// older ones, which are still true.
struct Marks {
  struct Peer {
    NodeId id = 0;
    Mark mark;
  };

  NodeId self = 0;
  Mark own;
  std::vector<Peer> peers;
  bool diverged = false;

  /// Throws `Diverged` or `RolledBack` unless a replica with these marks may start on that log.
  void require_fit(ShardId shard, const LogHead& log) const;
};

class RollbackDetector {
 public:
  RollbackDetector(NodeId self, ShardId shard, const Log& log, Marks kept);

  [[nodiscard]] const Marks& marks() const { return marks_; }
  [[nodiscard]] Mark seen(NodeId peer) const;
  /// The replica has dropped its copy.
  void start_empty();
  void saw(NodeId peer, const Mark& mark);
  /// Notes what has been applied, and for a leader, what the others have acknowledged of it.
  /// Returns whether the marks have changed since the last call.
  bool update(const Header& applied, const Raft& raft);

  // When one of these throws, the marks must be stored, so that the next start sees the fault too.

  /// A peer has seen this replica at that mark. Throws `RolledBack`.
  void check_seen(const Mark& mark, const Header& applied);
  /// These come from the leader, or from its snapshot. They throw `Diverged`.
  void check_entries(const Append& append, const Header& applied);
  void check_tenures(const std::vector<Tenure>& tenures, const Header& applied);

 private:
  [[noreturn]] void diverge();

  ShardId shard_;
  const Log& log_;
  Marks marks_;
  bool began_empty_;
  Term first_term_ = log_.head().term;
  bool changed_ = false;
};

}  // namespace muster::runtime
