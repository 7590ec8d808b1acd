#pragma once

// How large messages share a connection with small ones, without I/O.
//
// A large message joins its **channel**, and the channels take turns to send one piece each. Within
// a channel messages keep their order. A small one whose channel is empty goes at once, as do votes
// and all else that has no channel. So nothing waits for another shard's large job.
//
// Nothing can overtake bytes that are already in a socket or in the network. So the bytes that are
// unacknowledged are limited to a window, which is kept just large enough to fill the link.

#include <compare>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/model/error.hpp"
#include "runtime/replication/message.hpp"

namespace muster::runtime {

/// The feature level that both ends of a connection must support.
inline constexpr FeatureLevel level_of_pieces = 3;
/// Above the largest that the limits on commands, entries and responses allow.
inline constexpr std::size_t max_message_bytes = 256 << 20;

struct Channel {
  ShardId shard = 0;
  ChannelKind kind{};

  auto operator<=>(const Channel&) const = default;
};

/// None for a message that is always small, and may pass any other.
std::optional<Channel> channel_of(const Envelope& envelope);

/// The `Underway` for the replica or router that waits on a channel from `self` to `peer`.
Envelope underway_notice(Channel channel, NodeId self, NodeId peer);

struct PieceAck {
  std::uint64_t offset = 0;  ///< The bytes of all pieces so far.
  Instant sent;              ///< By the clock of the pieces' sender.
};

struct Piece {
  Channel channel;
  std::uint64_t bytes_to_follow = 0;  ///< Of the same message.
  std::string bytes;
  std::optional<PieceAck> ack;  ///< For the receiver to send back.
};

/// One direction of one connection, which must neither lose nor reorder what it is given.
class PieceSender {
 public:
  static constexpr std::size_t piece_bytes = 64 << 10;
  static constexpr std::size_t small_message_bytes = 2 << 10;
  static constexpr std::size_t min_window_bytes = 4 * piece_bytes;
  static constexpr std::size_t max_window_bytes = 4 << 20;
  /// A channel that has more than this waiting drops what it is given.
  static constexpr std::size_t max_waiting_bytes = 32 << 20;

  /// Whether a message is to be sent whole and at once, and not to be added.
  [[nodiscard]] bool lets_pass(std::optional<Channel> channel, std::size_t bytes) const;
  void add(Channel channel, std::string message);
  [[nodiscard]] bool empty() const { return turns_.empty(); }

  /// The next piece, if there is one and the window has room.
  std::optional<Piece> take(Instant now);
  /// Returns the channels that are due an `underway_notice`.
  std::vector<Channel> acknowledged(const PieceAck& ack, Instant now);

 private:
  struct Waiting {
    std::deque<std::string> messages;
    std::size_t taken = 0;  // Of the first.
    std::size_t bytes = 0;  // Not yet taken, of all.
  };

  void adapt_window(std::uint64_t arrived, Micros queued_for);

  std::map<Channel, Waiting> waiting_;  // None is empty.
  std::deque<Channel> turns_;
  std::size_t turn_bytes_ = 0;  // What the first of `turns_` has sent in its turn.

  // Offsets: of the last piece, of the last one that asked for an ack, and of the last ack.
  std::uint64_t sent_ = 0;
  std::uint64_t asked_ = 0;
  std::uint64_t acknowledged_ = 0;

  std::uint64_t window_ = min_window_bytes;
  std::optional<Micros> shortest_round_trip_;
  Instant shortest_seen_at_;
  Instant active_at_;
  Instant notice_at_;
};

class PieceReceiver {
 public:
  /// Returns the message that the piece completes, if any. An error ends the connection.
  Result<std::optional<std::string>> receive(Piece&& piece);

 private:
  struct Partial {
    std::string bytes;
    std::uint64_t missing = 0;
  };

  std::map<Channel, Partial> partials_;
};

}  // namespace muster::runtime
