#include "actors/cluster/peer_streams.hpp"

#include <algorithm>
#include <utility>

#include "actors/clock.hpp"

namespace muster::actors {
namespace {

using namespace runtime;

constexpr std::size_t max_unsent_bytes = 32 << 20;
constexpr std::size_t shared_call_bytes = 64 << 10;
constexpr int reviews_at_once = 32;

void append_frame(std::string& frames, std::string&& next) {
  frames.empty() ? frames = std::move(next) : frames += next;
}

}  // namespace

void PeerStreams::open(ConnectionId id, std::optional<MutualTls> tls) {
  const std::lock_guard lock{mutex_};
  streams_.erase(id);
  streams_[id].tls = std::move(tls);
}

void PeerStreams::allow_pieces(ConnectionId id) {
  const std::lock_guard lock{mutex_};
  streams_.at(id).pieces.emplace();
}

std::string PeerStreams::close(ConnectionId id) {
  const std::lock_guard lock{mutex_};
  std::erase_if(routes_, [id](const auto& route) { return route.second == id; });
  const auto slot = streams_.extract(id);
  return slot.empty() ? std::string{} : std::move(slot.mapped().overflow);
}

void PeerStreams::close_all() {
  const std::lock_guard lock{mutex_};
  routes_.clear();
  streams_.clear();
}

void PeerStreams::route(NodeId node, std::optional<ConnectionId> id) {
  const std::lock_guard lock{mutex_};
  routes_.erase(node);
  if (id) routes_.emplace(node, *id);
}

template <class Visit>
void PeerStreams::with_stream(ConnectionId id, const Visit& visit) {
  const std::shared_lock lock{mutex_};
  const auto slot = streams_.find(id);
  if (slot == streams_.end()) return;
  const std::lock_guard stream_lock{slot->second.mutex};
  visit(slot->second);
}

template <class Visit>
void PeerStreams::for_each_stream(const Visit& visit) {
  const std::shared_lock lock{mutex_};
  for (auto& [id, stream] : streams_) {
    const std::lock_guard stream_lock{stream.mutex};
    visit(id, stream);
  }
}

template <class Visit>
void PeerStreams::for_each_route(NodeId to, const Visit& visit) {
  const std::shared_lock lock{mutex_};
  for (auto route = routes_.lower_bound(to);
       route != routes_.end() && (to == every_node || to == route->first); ++route) {
    const auto slot = streams_.find(route->second);
    if (slot == streams_.end()) continue;
    const std::lock_guard stream_lock{slot->second.mutex};
    visit(slot->first, slot->second);
  }
}

void PeerStreams::send(NodeId to, const PeerMessage& message) {
  const std::string bytes = frame(message);
  for_each_route(to, [&](ConnectionId id, Stream& stream) { put(id, stream, bytes); });
}

/// Small neighbours that go the same way share a system call.
void PeerStreams::send(std::vector<Envelope> envelopes) {
  for (auto next = envelopes.begin(); next != envelopes.end();) {
    const NodeId to = next->to;
    std::vector<Encoded> messages;
    for (std::size_t bytes = 0;
         next != envelopes.end() && next->to == to && bytes < shared_call_bytes; ++next) {
      const bool is_notice = std::get_if<Underway>(std::get_if<ToRouter>(&next->body)) != nullptr;
      const std::optional<Channel> channel = channel_of(*next);
      messages.push_back({channel, is_notice, frame(std::move(*next))});
      bytes += messages.back().frame.size();
    }
    for_each_route(to, [&](ConnectionId id, Stream& stream) {
      send_encoded(id, stream, to == every_node ? messages : std::exchange(messages, {}));
    });
  }
}

void PeerStreams::write(ConnectionId id, std::string_view frames) {
  with_stream(id, [&](Stream& stream) { put(id, stream, frames); });
}

std::vector<Channel> PeerStreams::acknowledged(ConnectionId id, const PieceAck& ack) {
  std::vector<Channel> waiting;
  with_stream(id, [&](Stream& stream) {
    if (stream.pieces) waiting = stream.pieces->acknowledged(ack, Clock{}.now());
    send_pieces(id, stream);
  });
  return waiting;
}

PeerStreams::Texts PeerStreams::take_overflow() {
  Texts overflow;
  if (!overflowed_.exchange(false)) return overflow;
  for_each_stream([&](ConnectionId id, Stream& stream) {
    stream.taken += stream.overflow.size();
    if (!stream.overflow.empty()) overflow[id].swap(stream.overflow);
  });
  return overflow;
}

void PeerStreams::written(ConnectionId id, std::size_t bytes) {
  with_stream(id, [&](Stream& stream) {
    stream.taken -= std::min(bytes, stream.taken);
    send_pieces(id, stream);
  });
}

bool PeerStreams::has_unsent(ConnectionId id) {
  std::size_t unsent = 0;
  with_stream(id, [&](const Stream& stream) { unsent = stream.unsent(); });
  return unsent > 0;
}

std::optional<Result<std::string>> PeerStreams::decrypt(ConnectionId id, std::string_view records) {
  std::optional<Result<std::string>> plain;
  with_stream(id, [&](Stream& stream) {
    if (stream.tls) stream.broken |= !plain.emplace(stream.tls->decrypt(records));
  });
  return plain;
}

PeerStreams::Texts PeerStreams::review(const tls::Context& context, Instant now) {
  Texts refusals;
  int left = reviews_at_once;
  for_each_stream([&](ConnectionId id, Stream& stream) {
    if (left == 0 || !stream.tls || !stream.tls->needs_review(context, now)) return;
    if (auto why = stream.tls->review(context, now)) refusals[id] = std::move(*why);
    --left;
  });
  return refusals;
}

void PeerStreams::send_encoded(ConnectionId id, Stream& stream, std::vector<Encoded> messages) {
  std::string whole;
  for (auto& [channel, needs_pieces, bytes] : messages) {
    if (stream.pieces && channel && !stream.pieces->lets_pass(channel, bytes.size())) {
      stream.pieces->add(*channel, std::move(bytes));
    } else if (stream.pieces || !needs_pieces) {
      append_frame(whole, std::move(bytes));
    }
  }
  if (!whole.empty()) put(id, stream, whole);
  send_pieces(id, stream);
}

void PeerStreams::send_pieces(ConnectionId id, Stream& stream) {
  while (stream.pieces && !stream.pieces->empty() && stream.unsent() == 0) {
    const Instant now = Clock{}.now();
    std::string frames;
    while (frames.size() < shared_call_bytes) {
      std::optional<Piece> piece = stream.pieces->take(now);
      if (!piece) break;
      append_frame(frames, frame(std::move(*piece)));
    }
    if (frames.empty()) return;
    put(id, stream, frames);
  }
}

void PeerStreams::put(ConnectionId id, Stream& stream, std::string_view frames) {
  const std::size_t unsent = stream.unsent();
  if (stream.broken || unsent > max_unsent_bytes) return;
  const std::string records = stream.tls ? stream.tls->encrypt(frames) : std::string{};
  std::string_view bytes = stream.tls ? records : frames;
  if (unsent == 0) bytes.remove_prefix(write_(id, bytes));
  if (bytes.empty()) return;
  stream.overflow += bytes;
  if (!overflowed_.exchange(true)) nudge_();
}

}  // namespace muster::actors
