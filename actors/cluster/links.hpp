#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "actors/cluster/membership.hpp"
#include "actors/cluster/peer_protocol.hpp"
#include "actors/cluster/peer_streams.hpp"
#include "runtime/replication/election_timeout.hpp"

namespace muster::actors {

/// A node's connections to its peers: who is admitted, and who is alive.
///
/// Every node dials every member, so two members have two connections and need no rule for who
/// dials.
class Links {
 public:
  /// What it needs of the cluster actor, which owns the sockets.
  class Host {
   public:
    /// Closes it once all that it has been given, and then `rest`, has been sent.
    virtual void hang_up(ConnectionId connection, std::string_view rest) = 0;
    virtual void cut_off(ConnectionId connection) = 0;
    /// Takes what an admitted peer has sent, and the envelopes that say `LinkUp` and `LinkDown`.
    virtual void deliver(runtime::NodeId from, PeerMessage message) = 0;
    /// This node must not go on.
    virtual void retire(const std::string& reason) = 0;

   protected:
    ~Host() = default;
  };

  Links(const runtime::Identity& identity, bool worker, Membership& membership,
        PeerStreams& streams, Host& host,
        runtime::Millis election_timeout = runtime::default_election_timeout);

  /// `dialled` is unset for a connection that came in. `remote` names its other end in the log.
  void opened(ConnectionId id, std::optional<runtime::Address> dialled, std::string remote,
              runtime::Instant now, std::optional<MutualTls> tls = std::nullopt);
  void received(ConnectionId id, std::string_view bytes, runtime::Instant now);
  void closed(ConnectionId id);
  /// Drops the connections that have gone silent.
  void expire(runtime::Instant now);
  void close_all();
  /// Hangs up, and complains unless `why` is empty.
  void drop(ConnectionId id, const std::string& why, bool at_once);
  /// Logs why a connection has ended, unless `why` is empty or it has said the same lately.
  void complain(const std::string& remote, const std::string& why);

  void send(runtime::NodeId to, const PeerMessage& message) { streams_.send(to, message); }
  /// Sends this node's report on every connection, which also keeps each alive.
  void report();

  [[nodiscard]] bool empty() const { return connections_.empty(); }
  [[nodiscard]] bool has_dialled(const runtime::Address& address) const;
  /// Each peer, and whether it is a worker node.
  [[nodiscard]] std::map<runtime::NodeId, bool> peers() const;

 private:
  struct Connection {
    std::optional<runtime::Address> dialled;
    std::string remote;
    runtime::Instant heard;
    FrameReader reader;
    std::optional<Hello> peer;  // Once it has been admitted.
    runtime::PieceReceiver pieces;
  };

  [[nodiscard]] Hello hello(const Connection& connection, bool to_newcomer) const;
  void greet(ConnectionId id, Connection& connection, const PeerMessage& first);
  bool agree_on_level(ConnectionId id, const Connection& connection, const Hello& peer);
  [[nodiscard]] std::optional<std::string> objection(const Hello& peer,
                                                     const Connection& connection);
  void handle(ConnectionId id, Connection& connection, const Hello& peer, PeerMessage message);
  void take_piece(ConnectionId id, Connection& connection, runtime::NodeId peer,
                  runtime::Piece&& piece);
  void report_underway(runtime::Channel channel, runtime::NodeId peer);
  void hang_up(ConnectionId id, bool at_once);
  void choose_route(runtime::NodeId node);
  void signal(runtime::NodeId node, bool up);

  runtime::Identity identity_;
  bool worker_;
  Membership& membership_;
  PeerStreams& streams_;
  Host& host_;
  runtime::Millis silence_limit_;
  std::map<ConnectionId, Connection> connections_;
  std::map<runtime::NodeId, ConnectionId> routes_;
  std::set<std::string> complaints_;  // Logged lately. A refused peer dials again and again.
  runtime::Instant forget_complaints_at_;
};

}  // namespace muster::actors
