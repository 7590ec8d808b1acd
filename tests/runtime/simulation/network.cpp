#include "tests/runtime/simulation/network.hpp"

#include "runtime/shard/table.hpp"
#include "tests/runtime/simulation/describe.hpp"

namespace muster::simulation {

void Network::attach(NodeId node, Port port) {
  for (const auto& peer : ports_) {
    report_link(peer.first, node, true, next_in_line(node, peer.first));
    report_link(node, peer.first, true, next_in_line(peer.first, node));
  }
  ports_[node] = std::move(port);
}

void Network::detach(NodeId node, bool noticed) {
  ports_.erase(node);
  slow_links_.disconnect(node);
  if (!noticed) return;
  for (const auto& peer : ports_) {
    if (reaches(node, peer.first))
      report_link(peer.first, node, false, next_in_line(node, peer.first));
  }
}

void Network::post(Envelope&& envelope) {
  if (envelope.to != every_node) return carry(std::move(envelope));
  for (const auto& port : ports_) carry({envelope.from, port.first, envelope.shard, envelope.body});
}

void Network::cut(NodeId from, NodeId to) {
  if (from == to || !cuts_.emplace(from, to).second) return;
  world_.trace("n{} no longer reaches n{}", from, to);
  if (world_.one_in(3)) report_link(to, from, false, world_.between(0ms, 500ms));
}

void Network::heal() {
  world_.trace("the network heals");
  for (const auto& [from, to] : std::exchange(cuts_, {})) report_link(to, from, true, 1ms);
}

void Network::flap(NodeId node, NodeId peer) {
  if (node == peer) return;
  report_link(node, peer, false, 0ms);
  report_link(node, peer, true, world_.between(1ms, 100ms));
}

void Network::carry(Envelope&& envelope) {
  const Weather weather = reliable_ ? Weather{} : plan_.weather;
  const Micros in_line = next_in_line(envelope.from, envelope.to);
  if (envelope.from == envelope.to) return deliver_after(in_line, std::move(envelope));
  if (!reaches(envelope.from, envelope.to) || world_.one_in(weather.lost_message)) return;
  // To encode them all would double the cost of a run.
  if (world_.one_in(16)) envelope = decode_stored<Envelope>(encode(envelope));
  const auto late = [&] { return world_.between(0ms, world_.pick<Micros>({20ms, 300ms, 5s})); };
  if (world_.one_in(weather.repeated_message)) deliver_after(late(), Envelope{envelope});
  if (world_.one_in(weather.late_message)) return deliver_after(late(), std::move(envelope));
  plan_.slow_links ? slow_links_.send(std::move(envelope))
                   : deliver_after(in_line, std::move(envelope));
}

bool Network::connected(NodeId from, NodeId to) const {
  return reaches(from, to) && ports_.contains(from) && ports_.contains(to);
}

void Network::arrive(Envelope&& envelope) {
  const auto port = ports_.find(envelope.to);
  if (port == ports_.end()) return;
  if (world_.tracing()) world_.trace("{}", describe(envelope));
  const auto* news = std::get_if<ToRouter>(&envelope.body);
  if (std::get_if<LinkUp>(news) != nullptr || std::get_if<Leading>(news) != nullptr)
    slow_links_.excuse_repeats(envelope.to, envelope.shard);
  if (std::get_if<Underway>(news) != nullptr) slow_links_.note_busy();
  port->second(std::move(envelope));
}

void Network::deliver_after(Micros delay, Envelope&& envelope) {
  world_.after(delay,
               [this, envelope = std::move(envelope)]() mutable { arrive(std::move(envelope)); });
}

Micros Network::next_in_line(NodeId from, NodeId to) {
  Micros& arrival = last_arrival_[{from, to}];
  arrival = std::max(arrival, world_.now() + (from == to ? 20us : world_.between(200us, 3ms)));
  return arrival - world_.now();
}

void Network::report_link(NodeId node, NodeId peer, bool up, Micros delay) {
  for (ShardId shard = 0; shard < plan_.replica.shards; ++shard) {
    deliver_after(delay, {peer, node, shard, up ? ToRouter{LinkUp{}} : ToRouter{LinkDown{}}});
    if (!up) deliver_after(delay, {peer, node, shard, ToReplica{LinkDown{}}});
  }
}

}  // namespace muster::simulation
