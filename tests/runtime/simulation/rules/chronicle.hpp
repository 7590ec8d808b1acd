#pragma once

#include <map>
#include <set>

#include "tests/runtime/simulation/rules/history.hpp"

namespace muster::simulation {

/// All that is known of one job, which is kept after the job has gone.
struct Life {
  Job row;  ///< The latest that was stored.
  std::string queue;
  std::string body;
  ElapsedTime arrived;
  std::uint64_t changed_in = 0;  ///< The entry that last wrote its row.
  bool redriven = false;
  bool undoable = false;  ///< As it arrived.
  bool early = false;     ///< It arrived before its shard had level 3, as in a new cluster.
  bool removed = false;
  bool deleted = false;                ///< It was removed, and not by its retention.
  std::vector<const Life*> offspring;  ///< Its children and undos, as they arrived.

  [[nodiscard]] const Scheduling& names() const { return *row.options.scheduling; }
  [[nodiscard]] const std::string& cause() const { return row.extras->cause; }
  [[nodiscard]] bool is_undo() const { return cause().starts_with("undo"); }
  [[nodiscard]] bool open() const { return !removed && !is_finished(row.status); }
  [[nodiscard]] bool running() const { return !removed && row.status == Status::running; }
  /// It was deleted before it had finished, or in the same entry. Its outcome is then unknown.
  [[nodiscard]] bool vanished() const { return removed && !is_finished(row.status); }
  /// For messages.
  [[nodiscard]] std::string name() const;
};

/// Ends the run unless a promise about the job holds.
inline void require_of(const Life& life, bool holds, const char* broken) {
  if (!holds) require(false, "job {} {}", life.name(), broken);
}

/// What one entry did to one shard. Several steps of a job within it show as one.
struct Chapter {
  struct Change {
    const Life& life;
    std::optional<Job> before;  ///< Unset for a new job.
  };

  State& state;
  const Entry& entry;
  const HashedState::Changes& written;
  const std::map<JobNumber, const Life*>& open;  ///< The shard's unfinished jobs.
  bool spent_budget = false;                     ///< So timers that were due may be left.
  std::vector<Change> changes;                   ///< Of the jobs that are still there.

  [[nodiscard]] const LogTime& now() const { return state.header.time; }
  [[nodiscard]] ElapsedTime served() const { return state.header.served(now()); }
  [[nodiscard]] const Queue& queue_of(const Life& life) const {
    return state.queues.at(life.row.queue);
  }
};

/// The life of every job, read from the rows that committed entries write. It is never behind what
/// a client has been told, so clients compare their answers with it.
class Chronicle {
 public:
  Chronicle(History& history, ShardId shards) : history_(history), open_(shards) {}

  Chapter note(State& state, const Entry& entry, const HashedState::Changes& written);

  [[nodiscard]] State& state(ShardId shard) const { return history_.state(shard); }
  /// Null if no such job has ever been stored.
  [[nodiscard]] const Life* find(const JobId& id) const;
  [[nodiscard]] const Life& at(const JobId& id) const;
  /// In the order of their arrival.
  [[nodiscard]] const std::deque<Life>& lives() const { return lives_; }
  /// How many jobs have had a body that a client gave them.
  [[nodiscard]] std::size_t copies_of(const std::string& body) const { return bodies_.count(body); }

 private:
  Life& begin_life(State& state, const Job& row);
  void update(State& state, Life& life, Job row);
  void end_life(State& state, Life& life);

  History& history_;
  std::deque<Life> lives_;
  std::map<std::pair<ShardId, JobNumber>, Life*> by_number_;
  std::vector<std::map<JobNumber, const Life*>> open_;
  std::multiset<std::string> bodies_;
};

/// How many events of that kind a job's history has kept.
std::size_t count_events(const Job& job, Event::Kind kind);

}  // namespace muster::simulation
