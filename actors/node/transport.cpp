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
      actors_(replica(shards)),
      streams_([](ConnectionId id, auto bytes) { return send_some(static_cast<int>(id), bytes); },
               [this] { nudge_cluster(); }) {}

void Transport::connect(Role role, ActorRef actor) {
  const std::lock_guard lock{mutex_};
  std::swap(actors_.at(role), actor);  // Its predecessor is released outside the lock.
}

void Transport::disconnect_all() {
  for (std::size_t role = 0; role < actors_.size(); ++role) connect(static_cast<Role>(role), {});
}

caf::actor Transport::find(Role role) const {
  const std::lock_guard lock{mutex_};
  return actors_.at(role).get();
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
  caf::anon_send(find(cluster), std::move(request));
}

void Transport::nudge_cluster() const { caf::anon_send(find(cluster), Mail{}); }

void Transport::nudge_replicas() const {
  const std::lock_guard lock{mutex_};
  for (std::size_t role = first_replica; role < actors_.size(); ++role)
    caf::anon_send(actors_[role].get(), Mail{});
}

/// All that go the same way share one actor message.
void Transport::deliver(std::vector<Envelope> envelopes) const {
  if (envelopes.empty()) return;
  std::map<caf::actor, Mail> bundles;
  std::unique_lock lock{mutex_};
  for (Envelope& envelope : envelopes) {
    const bool for_router = std::holds_alternative<runtime::ToRouter>(envelope.body);
    const Role role = for_router ? router : replica(envelope.shard);
    if (role < actors_.size())
      bundles[actors_[role].get()].envelopes.push_back(std::move(envelope));
  }
  lock.unlock();
  for (auto& [addressee, mail] : bundles) caf::anon_send(addressee, std::move(mail));
}

}  // namespace muster::actors
