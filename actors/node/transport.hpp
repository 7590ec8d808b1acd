#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "actors/cluster/peer_streams.hpp"
#include "muster/supervisors/actor_ref.hpp"
#include "runtime/replication/message.hpp"

namespace muster::actors {

class TreeRequest;

/// How the branches of a node's tree reach each other, from any thread. Each actor puts itself
/// here as it starts, before it says anything that could be answered. A message for one that has
/// died is dropped, like any other that Raft and the sessions must expect to lose.
class Transport {
 public:
  /// Names an actor.
  enum Role : std::size_t { storage, router, cluster, first_replica };
  static Role replica(runtime::ShardId shard) { return static_cast<Role>(first_replica + shard); }

  Transport(runtime::NodeId self, runtime::ShardId shards);

  void connect(Role role, supervisors::ActorRef actor);
  /// The handles must not outlive the actor system.
  void disconnect_all();
  [[nodiscard]] caf::actor find(Role role) const;
  PeerStreams& streams() { return streams_; }

  /// Takes each to its replica or router, on this node or another.
  void post(std::vector<runtime::Envelope> envelopes);
  /// The same for those that have come from another node, which go no further than this one.
  void deliver(std::vector<runtime::Envelope> envelopes) const;
  void ask_peers(std::shared_ptr<TreeRequest> request) const;

  // The membership has changed.
  void nudge_cluster() const;
  void nudge_replicas() const;

 private:
  runtime::NodeId self_;
  mutable std::mutex mutex_;
  std::vector<supervisors::ActorRef> actors_;  ///< By role.
  PeerStreams streams_;
};

}  // namespace muster::actors
