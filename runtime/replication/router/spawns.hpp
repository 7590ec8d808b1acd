#pragma once

#include <deque>
#include <map>
#include <optional>

#include "runtime/replication/router/actor_queues.hpp"

namespace muster::runtime {

/// The spawns of one router. A child for another shard is committed once it is in its parent's
/// outbox, but its id is kept from the client until it has arrived, so that the id can be used at
/// once. If that shard is slow the id is given out anyway.
class Spawns {
 public:
  Spawns(std::vector<ShardClient>& clients, QueueParts& parts, ActorQueues& actors)
      : clients_(clients), parts_(parts), actors_(actors) {}

  /// The step's action is a `Spawn`.
  void start(Step&& step, Answer answer);
  /// The step's action is a `MapItems`.
  void start_map(Step&& step, Answer answer);

  void settle(Instant now);
  [[nodiscard]] std::optional<Instant> deadline() const;
  /// The shard clients must have been abandoned.
  void abandon();

 private:
  struct Held {
    Spawned child;
    Answer answer;
    Instant until;
  };
  /// The children under way from one shard to another.
  struct Route {
    std::deque<Held> held;
    std::uint64_t arrived = 0;
    std::optional<Instant> ask_at = Instant{};  ///< Unset while a question is under way.
  };

  void with_width(const std::string& queue, bool of_actors, Answer answer,
                  std::function<void(ShardId width, Answer answer)> proceed);
  void send(Step&& step, ShardId part, Answer answer);

  std::vector<ShardClient>& clients_;
  QueueParts& parts_;
  ActorQueues& actors_;
  Instant now_;
  std::map<std::pair<ShardId, ShardId>, Route> routes_;
};

}  // namespace muster::runtime
