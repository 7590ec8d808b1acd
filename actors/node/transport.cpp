#include "actors/node/transport.hpp"

#include <caf/actor.hpp>
#include <caf/send.hpp>
#include <map>

#include "actors/cluster/sockets.hpp"
#include "actors/node/messages.hpp"

namespace muster::actors {

using runtime::Envelope;
using supervisors::ActorRef;

Transport::Transport(runtime::NodeId self, runtime::ShardId shards)
    : self_(self),
      replicas_(shards),
      streams_([](ConnectionId id, auto bytes) { return send_some(static_cast<int>(id), bytes); },
               [this] { nudge_cluster(); }) {}

void Transport::connect_storage(ActorRef actor) {
  const std::lock_guard lock{mutex_};
  std::swap(storage_, actor);
}

void Transport::connect_replica(runtime::ShardId shard, ActorRef actor) {
  const std::lock_guard lock{mutex_};
  std::swap(replicas_.at(shard), actor);
}

void Transport::connect_router(ActorRef actor) {
  const std::lock_guard lock{mutex_};
  std::swap(router_, actor);
}

void Transport::connect_cluster(ActorRef actor) {
  const std::lock_guard lock{mutex_};
  std::swap(cluster_, actor);
}

void Transport::disconnect_all() {
  connect_cluster({});
  connect_storage({});
  connect_router({});
  const std::lock_guard lock{mutex_};
  std::ranges::fill(replicas_, ActorRef{});
}

caf::actor Transport::storage() const {
  const std::lock_guard lock{mutex_};
  return storage_.get();
}

caf::actor Transport::replica(runtime::ShardId shard) const {
  const std::lock_guard lock{mutex_};
  return replicas_.at(shard).get();
}

caf::actor Transport::cluster() const {
  const std::lock_guard lock{mutex_};
  return cluster_.get();
}

void Transport::post(std::vector<Envelope> envelopes) {
  std::vector<Envelope> outgoing;
  std::vector<Envelope> local;
  for (Envelope& envelope : envelopes) {
    if (envelope.to == runtime::every_node) local.push_back(envelope);
    (envelope.to == self_ ? local : outgoing).push_back(std::move(envelope));
  }
  streams_.send(std::move(outgoing));
  deliver(std::move(local));
}

void Transport::ask_peers(std::shared_ptr<TreeRequest> request) const {
  caf::anon_send(cluster(), std::move(request));
}

void Transport::nudge_cluster() const { caf::anon_send(cluster(), Mail{}); }

void Transport::nudge_replicas() const {
  const std::lock_guard lock{mutex_};
  for (const ActorRef& replica : replicas_) caf::anon_send(replica.get(), Mail{});
}

/// All that go the same way share one actor message.
void Transport::deliver(std::vector<Envelope> envelopes) const {
  if (envelopes.empty()) return;
  std::map<caf::actor, Mail> bundles;
  std::unique_lock lock{mutex_};
  for (Envelope& envelope : envelopes) {
    const bool for_router = std::holds_alternative<runtime::ToRouter>(envelope.body);
    if (!for_router && envelope.shard >= replicas_.size()) continue;
    const ActorRef& addressee = for_router ? router_ : replicas_[envelope.shard];
    bundles[addressee.get()].envelopes.push_back(std::move(envelope));
  }
  lock.unlock();
  for (auto& [addressee, mail] : bundles) caf::anon_send(addressee, std::move(mail));
}

}  // namespace muster::actors
