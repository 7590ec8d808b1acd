#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runtime/replication/replica/replica.hpp"
#include "runtime/replication/router/router.hpp"
#include "runtime/storage/storage.hpp"

namespace muster::runtime::test {

/// One node's real router and replicas, on a virtual clock, with plain calls in place of actors.
class Rig {
 public:
  /// Empty until the operation has been answered.
  using Pending = std::shared_ptr<std::optional<Reply>>;
  /// What becomes of the letters between shards.
  enum class Post { prompt, held, twice };

  static constexpr NodeId self = 0xabcd'0123'0000'0001;
  static constexpr WallTime first_day{std::chrono::hours{24 * 20'000}};

  /// Founds a cluster in memory.
  explicit Rig(ShardId shards);
  Rig(std::unique_ptr<Storage> storage, const Identity& identity);

  Pending start(Operation operation);
  /// Ends the waiting of every operation.
  void stop_waiting();
  /// Lets time pass, if need be, until the answer comes.
  Reply ask(Operation operation);
  /// Sends a request as some other node's router would, and returns what that gets back.
  std::optional<Response> request(ShardId shard, Batch batch);

  void advance(Micros duration);
  void step_wall_clock(Micros step) { now_.wall += step; }
  /// Kills the replicas, which lose what they have not flushed, and starts them after `outage`.
  void crash(Micros outage = {});
  /// Replaces the router with one that has learnt nothing.
  void replace_router();
  /// As after a kill of its actor. Start nothing until `router_winds_down` is false.
  void restart_router();
  [[nodiscard]] bool router_winds_down() const { return router_->is_winding_down(); }
  /// Whether the router can reach a shard.
  void connect(ShardId shard, bool connected);
  /// Until `connect`, the shard gets what the router sends, and its answers are lost.
  void mute(ShardId shard) { muted_.insert(shard); }
  /// Also lets through the letters that have been held so far.
  void set_post(Post post);
  void set_low_on_space(bool low) { low_on_space_ = low; }
  /// Of the cluster, from the next entry on. It is the newest unless this is called first.
  void set_level(FeatureLevel level);
  void flush();

  [[nodiscard]] ShardId shards() const { return identity_.shards; }
  [[nodiscard]] WallTime wall() const { return now_.wall; }
  StateStore& store(ShardId shard) { return *stores_.at(shard); }
  LogStore& logs() { return storage_->logs(); }
  /// Of all shards together.
  LogIndex entries();

 private:
  void start_replicas();
  void settle();
  void carry_out(ShardId shard, Actions actions);
  void forward(const Deliver& deliver);
  void deliver(Envelope envelope);
  std::optional<Instant> deadline();

  Identity identity_;
  std::unique_ptr<Storage> storage_;
  Now now_{Instant{std::chrono::hours{1}}, first_day};
  Random seeds_{identity_.cluster};
  std::vector<std::shared_ptr<StateStore>> stores_;
  std::vector<std::unique_ptr<Replica>> replicas_;
  std::unique_ptr<Router> router_;
  Ticket last_ticket_ = 0;
  std::uint64_t last_tag_ = 0;

  bool busy_ = false;
  bool low_on_space_ = false;
  FeatureLevel level_ = newest_level;
  Post post_ = Post::prompt;
  std::vector<Envelope> mail_;
  std::vector<Deliver> held_;
  std::set<ShardId> cut_off_;
  std::set<ShardId> muted_;
  std::set<std::pair<ShardId, std::string>> watched_;
  std::optional<Response> other_response_;
};

}  // namespace muster::runtime::test
