#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "runtime/model/random.hpp"
#include "runtime/replication/actions.hpp"
#include "runtime/replication/replica/glob_watches.hpp"
#include "runtime/replication/replica/pacing.hpp"
#include "runtime/replication/replica/pins.hpp"
#include "runtime/replication/replica/raft.hpp"
#include "runtime/replication/replica/topic_watches.hpp"
#include "runtime/shard/state.hpp"

namespace muster::runtime {

/// What a replica does for one term as leader: it turns requests into entries, stamps them with the
/// time, and answers once they have been applied. It holds nothing that its successor needs.
class Leader {
 public:
  /// `state` must include an entry of this term, and so all that earlier leaders committed.
  Leader(NodeId self, State& state, Raft& raft, const Log& log, Actions& actions, Instant now,
         LogTime time, std::uint64_t seed);

  [[nodiscard]] Term term() const { return term_; }

  /// For a backup. Meanwhile no entry may be applied.
  [[nodiscard]] bool paused() const { return pins_.paused(); }
  void resume(BackupId backup) { pins_.resume(backup); }

  void accept(NodeId router, Request request);
  /// Tells those whose requests wait for an entry that entries are `Underway`.
  void reassure_routers();
  void delivered(ShardId to, const Reply& reply);
  /// Submits what has arrived, and a tick if one is due.
  void propose(Now now, bool low_on_space, FeatureLevel level);
  /// After each entry.
  void applied(Now now, std::vector<Effect>& effects);
  /// When `propose` next has something to do, if nothing arrives.
  [[nodiscard]] std::optional<Instant> deadline(Now now);

 private:
  struct Asked {
    NodeId router;
    Request request;
    bool writes;
    LogIndex answer_after = 0;
  };

  [[nodiscard]] LogTime time_at(Now now) const;
  [[nodiscard]] std::optional<Instant> next_tick(Now now);
  [[nodiscard]] bool tenure_is_unlogged() const;
  [[nodiscard]] std::optional<Instant> gathers_until() const;
  [[nodiscard]] bool needs_entry(const Asked& asked) const;
  [[nodiscard]] std::uint64_t applied_batches(SessionId id);
  void submit(Now now, std::vector<Batch> batches);
  void respond(Now now, const Asked& asked);
  Reply read(Now now, NodeId router, const Read& read);
  Reply outcome(Now now, const JobId& id);
  void report_end(Now now, const JobId& id);
  void report_growth(const JobId& id);
  void send_letters();
  void send(NodeId router, ToRouter message);

  NodeId self_;
  State& state_;
  Raft& raft_;
  const Log& log_;
  Actions& actions_;
  Term term_;
  Random random_;
  Instant began_;
  LogTime time_when_began_;
  bool low_on_space_ = false;
  FeatureLevel level_ = first_level;
  Pacing pacing_;

  std::deque<Asked> arrived_;
  std::deque<Asked> proposed_;
  std::set<std::pair<SessionId, std::uint64_t>> unanswered_;
  std::map<JobId, std::set<NodeId>> job_watchers_;
  std::map<JobId, std::set<NodeId>> stream_watchers_;
  GlobWatches globs_{state_};
  TopicWatches topics_;
  Pins pins_{state_};

  /// By shard: the number of the last letter that is under way or has arrived.
  std::vector<std::uint64_t> letters_sent_;
  std::vector<Receipt> receipts_;
  /// The latest entry with plans for schedules. Until it is applied, more would only repeat them.
  LogIndex planned_in_ = 0;
};

}  // namespace muster::runtime
