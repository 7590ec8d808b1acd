#pragma once

#include <optional>
#include <string>

#include "actors/cluster/mutual_tls.hpp"
#include "actors/cluster/peer_protocol.hpp"
#include "actors/cluster/sockets.hpp"

namespace muster::actors {

/// A connection between nodes, for one that has no cluster actor yet.
class BlockingConnection {
 public:
  static constexpr runtime::Millis answer_within{2000};

  /// `tls` is past its handshake, and `received` has been read from the socket already.
  explicit BlockingConnection(Descriptor socket, std::optional<MutualTls> tls = std::nullopt,
                              std::string received = {});

  /// Shakes hands, as the side that has dialled `host`.
  std::optional<runtime::Error> secure(tls::Context context, const std::string& host);
  void send(std::string bytes);
  runtime::Result<PeerMessage> receive();

 private:
  Descriptor socket_;
  std::optional<MutualTls> tls_;
  std::string received_;
  FrameReader reader_;
};

}  // namespace muster::actors
