#include "runtime/replication/pieces.hpp"

#include <algorithm>
#include <utility>

#include "runtime/model/limits.hpp"

namespace muster::runtime {
namespace {

/// How much the pieces may lengthen a round trip, for the small messages behind them.
constexpr Millis tolerated_delay{50};
/// After such a pause the link may have less room, so the window starts small again.
constexpr Millis restart_window_after{1000};
/// A route may get longer. But a trip that is timed behind the peer's pieces seems longer too, and
/// two nodes that often forgot the shortest would drive each other's windows up.
constexpr std::chrono::minutes forget_round_trip_after{10};
constexpr Millis notice_interval{100};
constexpr std::uint64_t acks_per_window = 4;

std::optional<ChannelKind> channel_kind_of(const ToReplica& message) {
  if (std::holds_alternative<Request>(message)) return ChannelKind::requests;
  if (std::holds_alternative<SnapshotChunk>(message)) return ChannelKind::snapshot;
  const auto* append = std::get_if<Append>(std::get_if<RaftMessage>(&message));
  // A heartbeat that passed the entries which it names would be rejected.
  if (append != nullptr && !append->is_keepalive()) return ChannelKind::entries;
  return std::nullopt;
}

std::optional<ChannelKind> channel_kind_of(const ToRouter& message) {
  // A wake-up must not pass the response that told its router to wait.
  const bool in_order =
      std::holds_alternative<Response>(message) || std::holds_alternative<Ended>(message) ||
      std::holds_alternative<Wake>(message) || std::holds_alternative<TopicChanged>(message) ||
      std::holds_alternative<StreamGrew>(message) || std::holds_alternative<TaskOffered>(message);
  return in_order ? std::optional{ChannelKind::responses} : std::nullopt;
}

}  // namespace

std::optional<Channel> channel_of(const Envelope& envelope) {
  const auto kind =
      std::visit([](const auto& body) { return channel_kind_of(body); }, envelope.body);
  return kind ? std::optional{Channel{envelope.shard, *kind}} : std::nullopt;
}

Envelope underway_notice(Channel channel, NodeId self, NodeId peer) {
  const Underway underway{channel.kind};
  if (channel.kind == ChannelKind::responses)
    return {self, peer, channel.shard, ToRouter{underway}};
  if (channel.kind == ChannelKind::requests) return {peer, self, channel.shard, ToRouter{underway}};
  return {peer, self, channel.shard, ToReplica{underway}};
}

bool PieceSender::lets_pass(std::optional<Channel> channel, std::size_t bytes) const {
  return !channel || (bytes <= small_message_bytes && !waiting_.contains(*channel));
}

void PieceSender::add(Channel channel, std::string message) {
  Waiting& waiting = waiting_[channel];
  if (waiting.bytes > max_waiting_bytes) return;
  if (waiting.messages.empty()) turns_.push_back(channel);
  waiting.bytes += message.size();
  waiting.messages.push_back(std::move(message));
}

std::optional<Piece> PieceSender::take(Instant now) {
  // A window that has shrunk may be full of pieces that asked for no ack.
  const bool awaits_ack = acknowledged_ < asked_;
  if (turns_.empty() || (awaits_ack && sent_ - acknowledged_ >= window_)) return std::nullopt;
  if (now > std::exchange(active_at_, now) + restart_window_after) {
    window_ = min_window_bytes;
    if (now > shortest_seen_at_ + forget_round_trip_after) shortest_round_trip_.reset();
  }

  Piece piece{turns_.front()};
  Waiting& waiting = waiting_.at(piece.channel);
  piece.bytes = waiting.messages.front().substr(waiting.taken, piece_bytes);
  waiting.taken += piece.bytes.size();
  waiting.bytes -= piece.bytes.size();
  piece.bytes_to_follow = waiting.messages.front().size() - waiting.taken;
  if (piece.bytes_to_follow == 0) {
    waiting.messages.pop_front();
    waiting.taken = 0;
  }

  turn_bytes_ += piece.bytes.size();
  if (waiting.messages.empty() || turn_bytes_ >= piece_bytes) {
    turn_bytes_ = 0;
    turns_.pop_front();
    if (waiting.messages.empty()) {
      waiting_.erase(piece.channel);
    } else {
      turns_.push_back(piece.channel);
    }
  }

  sent_ += piece.bytes.size();
  if (sent_ - asked_ >= window_ / acks_per_window) piece.ack = PieceAck{asked_ = sent_, now};
  return piece;
}

std::vector<Channel> PieceSender::acknowledged(const PieceAck& ack, Instant now) {
  if (ack.offset <= acknowledged_ || ack.offset > asked_ || ack.sent < Instant{} || ack.sent > now)
    return {};
  const Micros round_trip = now - ack.sent;
  if (round_trip <= shortest_round_trip_.value_or(round_trip)) {
    shortest_round_trip_ = round_trip;
    shortest_seen_at_ = now;
  }
  adapt_window(ack.offset - std::exchange(acknowledged_, ack.offset),
               round_trip - shortest_round_trip_.value_or(round_trip));
  if (turns_.empty() || now < notice_at_) return {};
  notice_at_ = now + notice_interval;
  return {turns_.begin(), turns_.end()};
}

/// In each round trip it doubles, or halves if the pieces have had to queue on their way.
void PieceSender::adapt_window(std::uint64_t arrived, Micros queued_for) {
  if (queued_for > tolerated_delay) {
    window_ -= std::min(arrived / 2, window_ - min_window_bytes);
  } else if (!turns_.empty()) {
    window_ = std::min<std::uint64_t>(window_ + arrived, max_window_bytes);
  }
}

Result<std::optional<std::string>> PieceReceiver::receive(Piece&& piece) {
  const auto [slot, first] = partials_.try_emplace(piece.channel);
  Partial& partial = slot->second;
  const std::uint64_t rest = piece.bytes.size() + piece.bytes_to_follow;
  if (piece.channel.shard >= limits::shards || piece.channel.kind > ChannelKind::responses ||
      piece.bytes_to_follow > max_message_bytes || (!first && rest != partial.missing)) {
    return Error{ErrorCode::invalid, "it sent a piece that fits no message"};
  }
  if (first) {
    partial.bytes = std::move(piece.bytes);
    partial.bytes.reserve(rest);
  } else {
    partial.bytes += piece.bytes;
  }
  partial.missing = piece.bytes_to_follow;
  if (partial.missing > 0) return std::optional<std::string>{};
  return std::optional{std::move(partials_.extract(slot).mapped().bytes)};
}

}  // namespace muster::runtime
