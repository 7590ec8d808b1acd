#pragma once

#include <optional>

#include "runtime/replication/replica/options.hpp"
#include "runtime/shard/state.hpp"

namespace muster::runtime {

/// How far a state has come, as Raft knows it.
Manifest manifest_of(const Header& header);

/// When a replica writes out its state's cache, makes the state durable, and cuts its log.
///
/// State is written behind the log and is not synced, so the log is only cut below what a flush of
/// the store has made durable.
class Checkpoints {
 public:
  Checkpoints(const ReplicaOptions& options, StateStore& store, const Log& log, Raft& raft)
      : options_(options), store_(store), log_(log), raft_(raft) {}

  /// Notes an entry of that size. Returns what it counts as, which is more for a tiny one.
  std::size_t applied(std::size_t bytes, Instant now);
  /// Does whatever is due.
  void advance(State& state, Instant now);
  void flush(State& state);
  /// The replica has dropped its copy.
  void start_empty();

  [[nodiscard]] bool cache_is_full(const State& state) const {
    return state.weight() + unflushed_bytes_ >= options_.cache_bytes;
  }
  [[nodiscard]] std::optional<Instant> deadline() const;

 private:
  void tidy(Instant now);
  [[nodiscard]] LogIndex first_needed_entry() const;

  const ReplicaOptions& options_;
  StateStore& store_;
  const Log& log_;
  Raft& raft_;
  std::size_t unflushed_bytes_ = 0;
  std::size_t bytes_since_checkpoint_ = 0;
  LogIndex checkpoint_index_ = 0;
  std::optional<Instant> cut_at_;  ///< When to look how far the state has become durable.
  std::optional<Instant> tidy_at_;
};

}  // namespace muster::runtime
