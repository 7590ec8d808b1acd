#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>

#include "runtime/replication/message.hpp"
#include "runtime/replication/replica/log_store.hpp"

namespace muster::runtime {

/// Whether the state was last replaced as a whole: by a snapshot, or by an empty one when its shard
/// moved away. After a crash such a state may be ahead of its log. `installed` is the store's
/// `installed_index`.
inline bool was_installed(LogIndex applied, LogIndex installed, const LogHead& log) {
  return installed > 0 && (applied == installed || (applied == 0 && log.last <= installed));
}

/// One replica's Raft log: what is on disk, and what is on its way there. It reads the store, but
/// only describes its writes, so that a node can sync those of all its shards at once.
class Log {
 public:
  /// `applied` is how far the stored state has come; `installed` is whether a snapshot put it
  /// there. Throws `StorageFault` if the log and that state do not belong together.
  Log(LogStore& store, ShardId shard, const Manifest& applied, bool installed);

  [[nodiscard]] const LogHead& head() const { return head_; }
  /// The last entry that is synced.
  [[nodiscard]] LogIndex durable() const { return durable_; }
  /// Whether the term and the vote are synced. Until then no message may leave.
  [[nodiscard]] bool promises_durable() const { return synced_serial_ >= promise_serial_; }

  /// The group as of the last entry, and as it was before that.
  [[nodiscard]] const Configuration& configuration() const { return configurations_.back(); }
  [[nodiscard]] const Configuration& previous_configuration() const;

  [[nodiscard]] Term term_at(LogIndex index) const { return slot(index).term; }
  [[nodiscard]] LogEntry::Kind kind_at(LogIndex index) const { return slot(index).kind; }
  [[nodiscard]] SharedEntry at(LogIndex index) const;
  /// The first of the latest entries that together take no more than `bytes`.
  [[nodiscard]] LogIndex start_of_tail(std::uint64_t bytes) const;
  /// What the entries after `previous` and up to `last` take, of those that the log still has.
  [[nodiscard]] std::uint64_t bytes_between(LogIndex previous, LogIndex last) const;

  void promise(Term term, NodeId voted_for);
  /// Replaces the entries from `index` on.
  void append(LogIndex index, std::span<const SharedEntry> entries);
  /// Drops the entries before `index`.
  void cut(LogIndex index);
  /// Drops every entry, and goes on after a snapshot.
  void restart_after(const Manifest& snapshot);
  /// Entries up to here have been applied, so they need not stay in memory. Nor does a backlog.
  void release(LogIndex applied);

  /// All that has changed since the last call. Writes are stored in the order in which they come.
  std::optional<LogWrite> take_write();
  void synced(std::uint64_t serial);

 private:
  struct Slot {
    Term term;
    LogEntry::Kind kind;
    std::uint64_t offset;  // The bytes of all the entries before it.
    SharedEntry cached;
  };
  struct Unsynced {
    std::uint64_t serial;
    LogIndex last;
  };

  [[nodiscard]] const Slot& slot(LogIndex index) const { return slots_.at(index - head_.first); }
  void push(const SharedEntry& entry, LogIndex index);
  void truncate(LogIndex index);

  LogStore& store_;
  ShardId shard_;
  LogHead head_;
  std::deque<Slot> slots_;
  std::uint64_t end_offset_ = 0;
  std::deque<Configuration> configurations_;
  LogIndex first_cached_;

  LogIndex durable_;
  LogIndex written_;  // The last entry that has gone into a write.
  bool changed_ = false;
  bool cut_ = false;
  std::deque<Unsynced> unsynced_;
  std::uint64_t next_serial_ = 1;
  std::uint64_t synced_serial_ = 0;
  std::uint64_t promise_serial_ = 0;
};

}  // namespace muster::runtime
