#include "actors/cluster/wires.hpp"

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

void Wires::open(ConnectionId id, std::optional<MutualTls> tls) {
  const std::lock_guard lock{mutex_};
  wires_.insert_or_assign(id, Wire{std::move(tls)});
}

void Wires::allow_pieces(ConnectionId id) {
  const std::lock_guard lock{mutex_};
  wires_.at(id).pieces.emplace();
}

std::string Wires::close(ConnectionId id) {
  const std::lock_guard lock{mutex_};
  std::erase_if(routes_, [id](const auto& route) { return route.second == id; });
  const auto slot = wires_.extract(id);
  return slot.empty() ? std::string{} : std::move(slot.mapped().overflow);
}

void Wires::close_all() {
  const std::lock_guard lock{mutex_};
  routes_.clear();
  wires_.clear();
}

void Wires::route(NodeId node, std::optional<ConnectionId> id) {
  const std::lock_guard lock{mutex_};
  routes_.erase(node);
  if (id) routes_.emplace(node, *id);
}

template <class Visit>
void Wires::for_each_route(NodeId to, const Visit& visit) {
  const std::lock_guard lock{mutex_};
  for (auto route = routes_.lower_bound(to);
       route != routes_.end() && (to == every_node || to == route->first); ++route) {
    const auto slot = wires_.find(route->second);
    if (slot != wires_.end()) visit(slot->first, slot->second);
  }
}

void Wires::send(NodeId to, const PeerMessage& message) {
  const std::string bytes = frame(message);
  for_each_route(to, [&](ConnectionId id, Wire& wire) { put(id, wire, bytes); });
}

/// Small neighbours that go the same way share a system call.
void Wires::send(std::vector<Envelope> envelopes) {
  for (auto next = envelopes.begin(); next != envelopes.end();) {
    const NodeId to = next->to;
    std::vector<Parcel> parcels;
    for (std::size_t bytes = 0;
         next != envelopes.end() && next->to == to && bytes < shared_call_bytes; ++next) {
      const bool is_notice = std::get_if<Underway>(std::get_if<ToRouter>(&next->body)) != nullptr;
      const std::optional<Channel> channel = channel_of(*next);
      parcels.push_back({channel, is_notice, frame(std::move(*next))});
      bytes += parcels.back().frame.size();
    }
    for_each_route(to, [&](ConnectionId id, Wire& wire) {
      send_parcels(id, wire, to == every_node ? parcels : std::exchange(parcels, {}));
    });
  }
}

void Wires::write(ConnectionId id, std::string_view frames) {
  const std::lock_guard lock{mutex_};
  if (const auto slot = wires_.find(id); slot != wires_.end()) put(id, slot->second, frames);
}

std::vector<Channel> Wires::acknowledged(ConnectionId id, const PieceAck& ack) {
  const std::lock_guard lock{mutex_};
  Wire& wire = wires_.at(id);
  if (!wire.pieces) return {};
  std::vector<Channel> waiting = wire.pieces->acknowledged(ack, Clock{}.now());
  send_pieces(id, wire);
  return waiting;
}

Wires::Texts Wires::take_overflow() {
  const std::lock_guard lock{mutex_};
  Texts overflow;
  if (!std::exchange(overflowed_, false)) return overflow;
  for (auto& [id, wire] : wires_) {
    wire.taken += wire.overflow.size();
    if (!wire.overflow.empty()) overflow[id].swap(wire.overflow);
  }
  return overflow;
}

void Wires::written(ConnectionId id, std::size_t bytes) {
  const std::lock_guard lock{mutex_};
  const auto slot = wires_.find(id);
  if (slot == wires_.end()) return;
  slot->second.taken -= std::min(bytes, slot->second.taken);
  send_pieces(id, slot->second);
}

bool Wires::has_unsent(ConnectionId id) const {
  const std::lock_guard lock{mutex_};
  const auto slot = wires_.find(id);
  return slot != wires_.end() && slot->second.unsent() > 0;
}

std::optional<Result<std::string>> Wires::decrypt(ConnectionId id, std::string_view records) {
  const std::lock_guard lock{mutex_};
  const auto slot = wires_.find(id);
  if (slot == wires_.end()) return std::nullopt;
  Wire& wire = slot->second;
  if (!wire.tls) return std::nullopt;
  Result<std::string> plain = wire.tls->decrypt(records);
  wire.broken |= !plain;
  return plain;
}

Wires::Texts Wires::review(const tls::Context& context, Instant now) {
  const std::lock_guard lock{mutex_};
  Texts refusals;
  int left = reviews_at_once;
  for (auto& [id, wire] : wires_) {
    if (!wire.tls || !wire.tls->needs_review(context, now)) continue;
    if (auto why = wire.tls->review(context, now)) refusals[id] = std::move(*why);
    if (--left == 0) break;
  }
  return refusals;
}

void Wires::send_parcels(ConnectionId id, Wire& wire, std::vector<Parcel> parcels) {
  std::string whole;
  for (auto& [channel, needs_pieces, bytes] : parcels) {
    if (wire.pieces && channel && !wire.pieces->lets_pass(channel, bytes.size())) {
      wire.pieces->add(*channel, std::move(bytes));
    } else if (wire.pieces || !needs_pieces) {
      append_frame(whole, std::move(bytes));
    }
  }
  if (!whole.empty()) put(id, wire, whole);
  send_pieces(id, wire);
}

void Wires::send_pieces(ConnectionId id, Wire& wire) {
  while (wire.pieces && !wire.pieces->empty() && wire.unsent() == 0) {
    const Instant now = Clock{}.now();
    std::string frames;
    while (frames.size() < shared_call_bytes) {
      std::optional<Piece> piece = wire.pieces->take(now);
      if (!piece) break;
      append_frame(frames, frame(std::move(*piece)));
    }
    if (frames.empty()) return;
    put(id, wire, frames);
  }
}

void Wires::put(ConnectionId id, Wire& wire, std::string_view frames) {
  const std::size_t unsent = wire.unsent();
  if (wire.broken || unsent > max_unsent_bytes) return;
  const std::string records = wire.tls ? wire.tls->encrypt(frames) : std::string{};
  std::string_view bytes = wire.tls ? records : frames;
  if (unsent == 0) bytes.remove_prefix(write_(id, bytes));
  if (bytes.empty()) return;
  wire.overflow += bytes;
  if (!std::exchange(overflowed_, true)) nudge_();
}

}  // namespace muster::actors
