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
  Transport(runtime::NodeId self, runtime::ShardId shards);

  void connect_storage(supervisors::ActorRef actor);
  void connect_replica(runtime::ShardId shard, supervisors::ActorRef actor);
  void connect_router(supervisors::ActorRef actor);
  void connect_cluster(supervisors::ActorRef actor);
  /// The handles must not outlive the actor system.
  void disconnect_all();

  [[nodiscard]] caf::actor storage() const;
  [[nodiscard]] caf::actor replica(runtime::ShardId shard) const;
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
  [[nodiscard]] caf::actor cluster() const;

  runtime::NodeId self_;
  mutable std::mutex mutex_;
  supervisors::ActorRef storage_;
  std::vector<supervisors::ActorRef> replicas_;
  supervisors::ActorRef router_;
  supervisors::ActorRef cluster_;
  PeerStreams streams_;
};

}  // namespace muster::actors
