#include "actors/cluster/links.hpp"

#include <spdlog/spdlog.h>

#include "runtime/model/text.hpp"

namespace muster::actors {
namespace {

using namespace runtime;

/// The limit on silence frees a dead connection, and is not how a silent leader is replaced.
constexpr int silent_election_timeouts = 3;
constexpr std::size_t max_connections = 4096;
constexpr Millis complaint_interval{60'000};

}  // namespace

Links::Links(const Identity& identity, bool worker, Membership& membership, PeerStreams& streams,
             Host& host, Millis election_timeout)
    : identity_(identity),
      worker_(worker),
      membership_(membership),
      streams_(streams),
      host_(host),
      silence_limit_(silent_election_timeouts *
                     std::max(election_timeout, default_election_timeout)) {}

void Links::opened(ConnectionId id, std::optional<Address> dialled, std::string remote, Instant now,
                   std::optional<MutualTls> tls) {
  streams_.open(id, std::move(tls));
  const bool ours = dialled.has_value();
  const Connection& connection = connections_[id] = {std::move(dialled), std::move(remote), now};
  streams_.write(id, ours ? preamble() + frame(hello(connection, false)) : preamble());
  if (!ours && connections_.size() > max_connections) {
    drop(id, "there are more than " + std::to_string(max_connections) + " connections", true);
  }
}

void Links::received(ConnectionId id, std::string_view bytes, Instant now) {
  auto slot = connections_.find(id);
  if (slot == connections_.end()) return;
  auto plain = streams_.decrypt(id, bytes);
  if (plain && !*plain) return drop(id, plain->error().message, true);
  // A stranger has one silence limit in all to say who it is.
  if (slot->second.peer) slot->second.heard = now;
  slot->second.reader.feed(plain ? std::string_view{**plain} : bytes);
  for (; slot != connections_.end(); slot = connections_.find(id)) {
    Connection& connection = slot->second;
    auto message = connection.reader.next();
    if (!message) return drop(id, message.error().message, false);
    if (!*message) return;
    connection.peer ? handle(id, connection, *connection.peer, std::move(**message))
                    : greet(id, connection, **message);
  }
}

void Links::closed(ConnectionId id) {
  streams_.close(id);
  const auto slot = connections_.extract(id);
  if (!slot.empty() && slot.mapped().peer) choose_route(slot.mapped().peer->node);
}

void Links::expire(Instant now) {
  if (now >= forget_complaints_at_) {
    complaints_.clear();
    forget_complaints_at_ = now + complaint_interval;
  }
  for (auto next = connections_.begin(); next != connections_.end();) {
    const auto& [id, connection] = *next++;
    if (now > connection.heard + silence_limit_) drop(id, "it has gone silent", true);
  }
}

void Links::close_all() {
  for (const auto& [id, connection] : std::exchange(connections_, {}))
    hang_up(id, streams_.has_unsent(id));
  for (const auto& route : std::exchange(routes_, {})) membership_.lost(route.first);
}

void Links::report() {
  const std::string bytes = frame(membership_.report());
  for (const auto& [id, connection] : connections_) {
    if (connection.peer) streams_.write(id, bytes);
  }
}

bool Links::has_dialled(const Address& address) const {
  return std::ranges::any_of(connections_,
                             [&](const auto& slot) { return slot.second.dialled == address; });
}

std::map<NodeId, bool> Links::peers() const {
  std::map<NodeId, bool> peers;
  for (const auto& [node, id] : routes_) peers[node] = connections_.at(id).peer->worker;
  return peers;
}

Hello Links::hello(const Connection& connection, bool to_newcomer) const {
  Hello hello{identity_.cluster, identity_.node, identity_.shards, worker_, membership_.process()};
  hello.level = membership_.level();
  hello.supports = membership_.supports();
  for (const ClusterStatus::Member& member : membership_.status().members) {
    hello.listed |= member.contact.address == connection.dialled;
    if (to_newcomer && member.up) hello.present.push_back(member.id);
  }
  return hello;
}

void Links::greet(ConnectionId id, Connection& connection, const PeerMessage& first) {
  if (const auto* refusal = std::get_if<Refusal>(&first))
    return drop(id, "it says: " + refusal->reason, true);
  const auto* peer = std::get_if<Hello>(&first);
  if (peer == nullptr) return drop(id, "it did not say who it is", true);
  if (peer->process == membership_.process()) return drop(id, {}, true);  // It has dialled itself.
  if (peer->cluster == identity_.cluster && !agree_on_level(id, connection, *peer)) return;
  if (const auto why = objection(*peer, connection)) {
    streams_.write(id, frame(Refusal{*why}));
    return drop(id, *why, false);
  }
  if (!connection.dialled)
    streams_.write(id, frame(hello(connection, peer->cluster == 0)) + frame(membership_.roster()));
  if (peer->cluster == 0) return drop(id, {}, false);  // It comes back once it has an identity.

  connection.peer = *peer;
  connection.reader.allow_large_frames();
  if (std::min(peer->supports, membership_.supports()) >= level_of_pieces)
    streams_.allow_pieces(id);
  streams_.write(id, frame(membership_.report()));
  choose_route(peer->node);
}

/// Drops the connection if either node is too old for the cluster. That one stops.
bool Links::agree_on_level(ConnectionId id, const Connection& connection, const Hello& peer) {
  if (peer.level > membership_.supports()) {
    host_.retire(beyond_support(peer.level, membership_.supports()));
    drop(id, {}, true);
    return false;
  }
  if (peer.supports >= membership_.level()) return true;
  if (!connection.dialled) streams_.write(id, frame(hello(connection, false)));
  drop(id,
       "it supports only feature level " + std::to_string(peer.supports) +
           ", and the cluster is at " + std::to_string(membership_.level()),
       false);
  return false;
}

std::optional<std::string> Links::objection(const Hello& peer, const Connection& connection) {
  const Roster roster = membership_.roster();
  if (peer.cluster == 0 && !connection.dialled) {
    if (roster.members.empty()) return "the cluster is still being founded";
    return std::nullopt;
  }
  if (peer.cluster == identity_.cluster) {
    // After a restart, the connections of its former self may take a silence limit to close.
    const auto route = routes_.find(peer.node);
    const bool has_twin =
        route != routes_.end() && connections_.at(route->second).peer->process != peer.process;
    if (has_twin || peer.node == identity_.node || peer.node == 0)
      return "two nodes have the same id; a data folder must not be copied";
    return std::nullopt;
  }
  const bool always_alone = roster.members.size() <= 1 && roster.removed.empty();
  if (peer.listed && !connection.dialled && !peer.worker && always_alone && !identity_.recovered) {
    host_.retire(
        "another cluster (its node " + short_node_name(peer.node) + ", at " + connection.remote +
        ") has a member at this address, so this node has probably lost its data and founded a "
        "cluster by mistake. To rejoin, move its data folder away and start it with --join. If it "
        "is meant to stand alone, remove that member from the other cluster");
  }
  return "the two nodes belong to different clusters";
}

void Links::handle(ConnectionId id, Connection& connection, const Hello& peer,
                   PeerMessage message) {
  if (auto* report = std::get_if<Report>(&message)) {
    if (report->roster_version < membership_.report().roster_version)
      send(peer.node, membership_.roster());
    if (!peer.worker) membership_.heard(peer.node, std::move(*report));
  } else if (const auto* roster = std::get_if<Roster>(&message)) {
    membership_.adopt(*roster);
  } else if (auto* piece = std::get_if<Piece>(&message)) {
    take_piece(id, connection, peer.node, std::move(*piece));
  } else if (const auto* ack = std::get_if<PieceAck>(&message)) {
    for (const Channel channel : streams_.acknowledged(id, *ack))
      report_underway(channel, peer.node);
  } else {
    host_.deliver(peer.node, std::move(message));
  }
}

void Links::take_piece(ConnectionId id, Connection& connection, NodeId peer, Piece&& piece) {
  if (piece.ack) streams_.write(id, frame(*piece.ack));
  auto envelope = assemble(connection.pieces, std::move(piece));
  if (!envelope) return drop(id, envelope.error().message, true);
  if (*envelope) host_.deliver(peer, std::move(**envelope));
}

void Links::report_underway(Channel channel, NodeId peer) {
  Envelope notice = underway_notice(channel, identity_.node, peer);
  notice.to == peer ? streams_.send({std::move(notice)}) : host_.deliver(peer, std::move(notice));
}

void Links::hang_up(ConnectionId id, bool at_once) {
  const std::string rest = streams_.close(id);
  at_once ? host_.cut_off(id) : host_.hang_up(id, rest);
}

void Links::complain(const std::string& remote, const std::string& why) {
  if (why.empty()) return;
  const std::string complaint = remote + ": " + printable(why);
  if (complaints_.size() < max_connections && complaints_.insert(complaint).second)
    spdlog::warn("closing the cluster connection with {}", complaint);
}

void Links::drop(ConnectionId id, const std::string& why, bool at_once) {
  const Connection& connection = connections_.at(id);
  complain(connection.remote, why);
  // Whatever a peer has left unread would otherwise be held for as long as it is frozen.
  hang_up(id, at_once || connection.peer);
  closed(id);
}

/// Keeps the route while it lasts, so that messages stay in order.
void Links::choose_route(NodeId node) {
  const auto leads_there = [&](const auto& slot) {
    return slot.second.peer && slot.second.peer->node == node;
  };
  const auto route = routes_.find(node);
  const bool was_up = route != routes_.end();
  if (was_up && connections_.contains(route->second)) return;
  const auto other = std::ranges::find_if(connections_, leads_there);
  const bool up = other != connections_.end();
  streams_.route(node, up ? std::optional{other->first} : std::nullopt);
  if (up) {
    routes_[node] = other->first;
  } else {
    routes_.erase(node);
    membership_.lost(node);
  }
  if (up != was_up)
    spdlog::info("{} node {}", up ? "connected to" : "lost touch with", short_node_name(node));
  signal(node, up);
}

void Links::signal(NodeId node, bool up) {
  for (ShardId shard = 0; shard < identity_.shards; ++shard) {
    host_.deliver(node,
                  Envelope{node, identity_.node, shard, up ? ToRouter{LinkUp{}} : LinkDown{}});
    if (!up) host_.deliver(node, Envelope{node, identity_.node, shard, ToReplica{LinkDown{}}});
  }
}

}  // namespace muster::actors
