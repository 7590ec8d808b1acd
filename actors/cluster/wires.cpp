#include "actors/cluster/wires.hpp"

#include <algorithm>
#include <utility>

namespace muster::actors {
namespace {

using namespace runtime;

constexpr std::size_t max_unsent_bytes = 32 << 20;
constexpr std::size_t shared_call_bytes = 64 << 10;
constexpr int reviews_at_once = 32;

}  // namespace

void Wires::open(ConnectionId id, std::optional<TlsStream> tls) {
  const std::lock_guard lock{mutex_};
  wires_.insert_or_assign(id, Wire{std::move(tls)});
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

void Wires::send(NodeId to, const PeerMessage& message) { send_frames(to, frame(message)); }

/// Small neighbours that go the same way share a system call.
void Wires::send(std::vector<Envelope> envelopes) {
  for (auto next = envelopes.begin(); next != envelopes.end();) {
    const NodeId to = next->to;
    std::string frames = frame(std::move(*next++));
    while (next != envelopes.end() && next->to == to && frames.size() < shared_call_bytes)
      frames += frame(std::move(*next++));
    send_frames(to, frames);
  }
}

void Wires::write(ConnectionId id, std::string_view frames) {
  const std::lock_guard lock{mutex_};
  put(id, frames);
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
  if (slot != wires_.end()) slot->second.taken -= std::min(bytes, slot->second.taken);
}

bool Wires::has_unsent(ConnectionId id) const {
  const std::lock_guard lock{mutex_};
  const auto slot = wires_.find(id);
  return slot != wires_.end() && slot->second.taken + slot->second.overflow.size() > 0;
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

Wires::Texts Wires::review(const TlsContext& context, Instant now) {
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

void Wires::send_frames(NodeId to, std::string_view frames) {
  const std::lock_guard lock{mutex_};
  for (auto route = routes_.lower_bound(to);
       route != routes_.end() && (to == every_node || to == route->first); ++route) {
    put(route->second, frames);
  }
}

void Wires::put(ConnectionId id, std::string_view frames) {
  const auto slot = wires_.find(id);
  if (slot == wires_.end()) return;
  Wire& wire = slot->second;
  const std::size_t unsent = wire.taken + wire.overflow.size();
  if (wire.broken || unsent > max_unsent_bytes) return;
  const std::string records = wire.tls ? wire.tls->encrypt(frames) : std::string{};
  std::string_view bytes = wire.tls ? records : frames;
  if (unsent == 0) bytes.remove_prefix(write_(id, bytes));
  if (bytes.empty()) return;
  wire.overflow += bytes;
  if (!std::exchange(overflowed_, true)) nudge_();
}

}  // namespace muster::actors
