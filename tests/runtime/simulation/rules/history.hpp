#pragma once

#include <deque>
#include <map>
#include <tuple>

#include "runtime/shard/state.hpp"
#include "tests/runtime/simulation/disk.hpp"

namespace muster::simulation {

/// Checks what replicas promise. For each shard it keeps the entries that any replica has applied,
/// and a state of its own, which never crashes and is written out after every entry.
class History {
 public:
  History(World& world, const Plan& plan);

  /// By a router, and by a replica that has come as far as `applied`.
  void asked(const Envelope& envelope);
  void sent(const Envelope& envelope, LogIndex applied);
  void applied(NodeId node, ShardId shard, LogIndex index, const SharedEntry& entry);
  /// The store must hold what the shard's state was at the store's own index.
  void compare(NodeId node, ShardId shard, HashedState& store);

  /// Whether there was a time when each shard had come that far, and had answered from no further.
  [[nodiscard]] bool is_one_moment(const std::vector<LogIndex>& indexes) const;
  [[nodiscard]] Term latest_term(ShardId shard) const;
  [[nodiscard]] const Roster& roster() const { return shards_.front().state.header.roster; }
  State& state(ShardId shard) { return shards_.at(shard).state; }
  /// Whether the shard's latest entry may have left work that was due to a later one.
  [[nodiscard]] bool spent_budget(ShardId shard) const { return shards_.at(shard).spent_budget; }
  HashedState& store(ShardId shard) { return shards_.at(shard).store; }

  /// Called once for each entry of commands, when the reference has applied and written it.
  std::function<void(State&, const Entry&, HashedState&)> on_entry;

 private:
  struct Shard {
    Shard(ShardId shard, const ReplicaOptions& options)
        : state(store, shard, options.shards, options.budget_bytes) {}

    HashedState store;
    State state;
    bool spent_budget = false;
    std::vector<SharedEntry> entries;
    std::vector<std::uint64_t> hashes;  // Of the store, after each entry.
    std::vector<Micros> times;          // When each was first applied.
    std::vector<Micros> answer_times;   // When a router was first answered from it, or a later one.
    std::map<Term, Micros> handovers;
    std::map<Term, NodeId> leaders;
    std::map<std::pair<Term, NodeId>, NodeId> votes;
    LogIndex answered = 0;  // The furthest that any replica had come when it answered a router.
    /// By session and tag: what `answered` was when a request that reads first left its router.
    std::map<std::pair<SessionId, std::uint64_t>, LogIndex> reads;
  };

  void sent(const Envelope& envelope, const RaftMessage& message);
  void responded(const Envelope& envelope, const Response& response, LogIndex applied);
  void check_demotions(const Envelope& envelope, const Append& append) const;
  void led(ShardId shard, Term term, NodeId leader);
  void voted(ShardId shard, Term term, NodeId voter, NodeId candidate);
  void extend(Shard& shard, const SharedEntry& entry);

  World& world_;
  const Plan& plan_;
  std::deque<Shard> shards_;
};

}  // namespace muster::simulation
