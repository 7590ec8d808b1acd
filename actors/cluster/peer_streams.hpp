#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string>
#include <vector>

#include "actors/cluster/mutual_tls.hpp"
#include "actors/cluster/peer_protocol.hpp"

namespace muster::actors {

/// The number of its socket.
using ConnectionId = std::int64_t;

/// What a node's connections to its peers have to send, and their TLS. Any thread may use it.
///
/// A sender writes to the socket itself, since waking the cluster actor would cost more than that.
/// The actor is left only the **overflow**, which a socket did not take at once.
///
/// Large envelopes go in pieces (runtime/replication/pieces.hpp), and only while there is no
/// overflow. To a peer of an earlier release they go whole.
///
/// Each connection has its own lock, so encrypting for one peer holds up no other.
///
/// Nothing is kept for a peer that is away, or beyond a limit for one that is slow: Raft and the
/// routers repeat what they need.
class PeerStreams {
 public:
  /// Does not block. Returns how many of the bytes the socket has taken.
  using Write = std::function<std::size_t(ConnectionId, std::string_view)>;
  using Texts = std::map<ConnectionId, std::string>;

  /// `nudge` is called when there is overflow to take.
  PeerStreams(Write write, std::function<void()> nudge)
      : write_(std::move(write)), nudge_(std::move(nudge)) {}

  void open(ConnectionId id, std::optional<MutualTls> tls);
  /// Its peer can take pieces.
  void allow_pieces(ConnectionId id);
  /// Returns its overflow. Only after this may its socket be closed.
  std::string close(ConnectionId id);
  void close_all();
  /// The connection that a peer's messages take from now on, if any.
  void route(runtime::NodeId node, std::optional<ConnectionId> id);

  /// To `runtime::every_node` a message goes to all peers. It may be dropped.
  void send(runtime::NodeId to, const PeerMessage& message);
  void send(std::vector<runtime::Envelope> envelopes);
  /// Whole frames, which may be dropped too.
  void write(ConnectionId id, std::string_view frames);

  /// Returns the channels that are due an `underway_notice`.
  std::vector<runtime::Channel> acknowledged(ConnectionId id, const runtime::PieceAck& ack);

  /// The caller must write it, and then call `written`. Until then later bytes become overflow too,
  /// so that they keep their order.
  Texts take_overflow();
  void written(ConnectionId id, std::size_t bytes);
  [[nodiscard]] bool has_unsent(ConnectionId id);

  /// Nothing if the connection has no TLS.
  std::optional<runtime::Result<std::string>> decrypt(ConnectionId id, std::string_view records);
  /// Checks some of the peers' certificates again. Returns why connections must end.
  Texts review(const tls::Context& context, runtime::Instant now);

 private:
  struct Stream {
    std::mutex mutex;  ///< For the rest of it.
    std::optional<MutualTls> tls;
    std::string overflow;
    std::size_t taken = 0;  ///< Of its overflow, and not yet written.
    bool broken = false;    ///< Its TLS has failed, and can encrypt no more.
    std::optional<runtime::PieceSender> pieces;

    [[nodiscard]] std::size_t unsent() const { return taken + overflow.size(); }
  };
  /// An envelope, encoded.
  struct Encoded {
    std::optional<runtime::Channel> channel;
    bool needs_pieces = false;  ///< Only peers that take pieces know this type of message.
    std::string frame;
  };

  // These hold the stream's lock for each visit.
  template <class Visit>
  void with_stream(ConnectionId id, const Visit& visit);
  template <class Visit>
  void for_each_stream(const Visit& visit);
  template <class Visit>
  void for_each_route(runtime::NodeId to, const Visit& visit);

  void send_encoded(ConnectionId id, Stream& stream, std::vector<Encoded> messages);
  void send_pieces(ConnectionId id, Stream& stream);
  void put(ConnectionId id, Stream& stream, std::string_view frames);

  Write write_;
  std::function<void()> nudge_;
  std::shared_mutex mutex_;  ///< Shared by all but those that change the two maps.
  std::map<ConnectionId, Stream> streams_;
  std::map<runtime::NodeId, ConnectionId> routes_;
  std::atomic<bool> overflowed_ = false;
};

}  // namespace muster::actors
