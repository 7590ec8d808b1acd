#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "runtime/model/time.hpp"
#include "runtime/replication/election_timeout.hpp"
#include "runtime/replication/message.hpp"
#include "runtime/replication/replica/log.hpp"

namespace muster::runtime {

struct RaftOptions {
  NodeId self = 0;
  std::uint64_t seed = 0;
  Millis election_timeout = default_election_timeout;
  Millis heartbeat_interval{100};
};

/// Consensus for one replica: libraft's core, and the guards that it needs to be safe and live. It
/// keeps its entries, term and vote in a `Log`, and has no clock, thread or I/O.
class Raft {
 public:
  struct Outgoing {
    NodeId to;
    RaftMessage message;
  };

  Raft(const RaftOptions& options, Log& log, const Manifest& applied, Instant now);
  ~Raft();

  [[nodiscard]] bool leading() const;
  [[nodiscard]] Term term() const { return log_.head().term; }
  /// The last entry that is both committed and on this disk. It may go back: never undo for that.
  [[nodiscard]] LogIndex applicable() const;
  /// False unless this is the leader, and is not handing over.
  [[nodiscard]] bool can_submit() const;
  /// Whether the latest configuration has been committed and applied.
  [[nodiscard]] bool configuration_settled() const;
  /// For a leader: the last entry that a server is known to have.
  [[nodiscard]] LogIndex match_index(NodeId server) const;
  /// Whether a server has sent anything within an election timeout.
  [[nodiscard]] bool in_touch(NodeId server) const;
  /// When `advance` next has something to do. A group of one never has.
  [[nodiscard]] std::optional<Instant> deadline() const;

  /// Sets the time for the calls that follow.
  void set_time(Instant now);
  void advance();
  void receive(NodeId from, RaftMessage message);
  void synced(std::uint64_t serial);
  /// The connection to a node has broken. If it led, an election starts without the usual wait.
  void lost(NodeId node);
  /// Entries for a server are waiting for its link, and its heartbeats with them.
  void underway(NodeId server);

  /// Needs `can_submit`; a configuration also needs `configuration_settled` and an applied entry of
  /// this term. Returns the entry's index.
  LogIndex submit(LogEntry::Kind kind, std::string data);
  void transfer_leadership(NodeId voter);
  void configuration_applied(const Configuration& configuration);

  /// The state up to `durable` would survive a crash. Drops the entries before `keep_from`.
  void compact(const Manifest& durable, LogIndex keep_from);
  /// A leader's snapshot has been staged. If this replica needs it, calls `install`.
  void offer_snapshot(NodeId from, Term term, const Manifest& manifest,
                      const std::function<void()>& install);

  /// Forgets every entry and the group, but neither the term nor the vote.
  void start_empty();

  /// Empty while the term or the vote is not yet synced.
  std::vector<Outgoing> take_messages();
  /// The servers that need entries which the log no longer has.
  std::vector<NodeId> take_snapshot_needs() { return std::exchange(snapshot_needs_, {}); }

 private:
  struct Core;

  void start(const Manifest& applied);

  RaftOptions options_;
  Log& log_;
  std::unique_ptr<Core> core_;
  Instant now_;
  std::map<NodeId, Instant> heard_;
  std::optional<Instant> heard_leader_;
  std::vector<Outgoing> outgoing_;
  std::vector<NodeId> snapshot_needs_;
};

}  // namespace muster::runtime
