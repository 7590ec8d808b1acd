#include "tests/runtime/simulation/slow_links.hpp"

#include "runtime/shard/table.hpp"

namespace muster::simulation {
namespace {

/// Smaller ones may be repeated to be on the safe side.
constexpr std::size_t large_message_bytes = 64 << 10;
constexpr std::size_t frame_overhead = 16;
/// What large messages may add to the way of a small one.
constexpr Micros longest_queue = min_election_timeout;

}  // namespace

void SlowLinks::send(Envelope&& envelope) {
  if (!ends_.connected(envelope.from, envelope.to)) return;
  const Handle& way = link(envelope.from, envelope.to);
  const std::optional<Channel> channel = channel_of(envelope);
  std::string bytes = encode(envelope);
  if (channel && !way->sender.lets_pass(channel, bytes.size())) {
    if (plan_.calm && bytes.size() >= large_message_bytes) require_first_copy(*way, envelope);
    way->sender.add(*channel, std::move(bytes));
    return send_pieces(way);
  }
  const Micros takes =
      transmit(way, bytes.size(), [this, envelope = std::move(envelope)](const Handle&) mutable {
        ends_.arrive(std::move(envelope));
      });
  require(!plan_.calm || takes <= plan_.weather.delay + longest_queue ||
              plan_.weather.bytes_per_second == 0,
          "a small message from n{} waited {} ms behind large ones", way->from, takes / 1ms);
}

void SlowLinks::disconnect(NodeId node) {
  std::erase_if(links_, [node](const auto& slot) {
    return slot.first.first == node || slot.first.second == node;
  });
}

void SlowLinks::excuse_repeats(NodeId router, ShardId shard) {
  for (const auto& [ends, link] : links_) {
    if (link->from == router) link->carried.erase({shard, ChannelKind::requests});
  }
}

void SlowLinks::send_pieces(const Handle& link) {
  while (std::optional<Piece> piece = link->sender.take(Instant{world_.now()})) {
    const std::size_t bytes = piece->bytes.size();
    transmit(link, bytes, [this, piece = std::move(*piece)](const Handle& link) mutable {
      receive(link, std::move(piece));
    });
  }
}

void SlowLinks::receive(const Handle& link, Piece&& piece) {
  if (piece.ack) {
    transmit(this->link(link->to, link->from), 0, [this, ack = *piece.ack](const Handle& back) {
      acknowledge(this->link(back->to, back->from), ack);
    });
  }
  auto whole = link->receiver.receive(std::move(piece));
  require(static_cast<bool>(whole), "n{} sent a piece that fits no message", link->from);
  if (!*whole) return;
  if ((*whole)->size() > PieceSender::piece_bytes) world_.saw(Sight::message_in_pieces);
  ends_.arrive(decode_stored<Envelope>(**whole));
}

void SlowLinks::acknowledge(const Handle& link, const PieceAck& ack) {
  note_busy();
  const std::vector<Channel> waiting = link->sender.acknowledged(ack, Instant{world_.now()});
  send_pieces(link);
  for (const Channel channel : waiting) {
    Envelope notice = underway_notice(channel, link->from, link->to);
    notice.to == link->to ? send(std::move(notice)) : ends_.arrive(std::move(notice));
  }
}

Micros SlowLinks::transmit(const Handle& link, std::size_t bytes,
                           std::function<void(const Handle&)> arrive) {
  const Weather& weather = plan_.weather;
  // Once the weather has cleared, nothing may pass what is still on its way.
  const Micros delay = weather.bytes_per_second > 0 ? weather.delay : 0ms;
  link->free_at = std::max(link->free_at, world_.now() + std::max<Micros>(delay, 200us));
  if (weather.bytes_per_second > 0)
    link->free_at += Micros{(bytes + frame_overhead) * 1'000'000 / weather.bytes_per_second};
  const Micros takes = link->free_at - world_.now();
  world_.after(takes, [this, weak = std::weak_ptr{link}, arrive = std::move(arrive)] {
    const Handle alive = weak.lock();
    if (!alive) return;
    if (ends_.connected(alive->from, alive->to)) return arrive(alive);
    // What went the other way would wait for its acks for ever.
    links_.erase({alive->from, alive->to});
    links_.erase({alive->to, alive->from});
  });
  return takes;
}

const SlowLinks::Handle& SlowLinks::link(NodeId from, NodeId to) {
  Handle& link = links_[{from, to}];
  if (!link) link = std::make_shared<Link>(Link{from, to});
  return link;
}

/// So a byte that is added costs a byte on each link that it must cross, and no more.
void SlowLinks::require_first_copy(Link& link, const Envelope& envelope) {
  const auto once = [&](const char* what, ChannelKind kind, std::uint64_t series,
                        std::uint64_t number) {
    const Channel channel{envelope.shard, kind};
    require(link.carried[channel].emplace(series, number).second,
            "n{} sent n{} a large {} of s{} twice", envelope.from, envelope.to, what,
            envelope.shard);
  };
  const auto* message = std::get_if<ToReplica>(&envelope.body);
  if (const auto* request = std::get_if<Request>(message)) {
    once("request", ChannelKind::requests, static_cast<std::uint64_t>(request->batch.session),
         request->tag);
  } else if (const auto* chunk = std::get_if<SnapshotChunk>(message)) {
    once("chunk", ChannelKind::snapshot, chunk->transfer, chunk->number);
  } else if (const auto* append = std::get_if<Append>(std::get_if<RaftMessage>(message))) {
    LogIndex index = append->previous_index;
    for (const SharedEntry& entry : append->entries) {
      ++index;
      if (entry->data.size() >= large_message_bytes)
        once("entry", ChannelKind::entries, append->term, index);
    }
  }
}

}  // namespace muster::simulation
