#pragma once

// What nodes say on a connection to a cluster port. Each side opens with eight bytes: "MUSTER", and
// the oldest and the newest version of this protocol that it speaks. Frames follow, each a length
// of four bytes, lowest first, and one encoded `PeerMessage`. See encoding.hpp before changing one.
// A large envelope's frame is cut into `Piece`s, each in a frame of its own.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "muster/supervisors/tree.hpp"
#include "runtime/model/cluster/roster.hpp"
#include "runtime/replication/pieces.hpp"

namespace muster::actors {

inline constexpr std::uint8_t oldest_peer_version = 2;
inline constexpr std::uint8_t newest_peer_version = 2;

/// Each side's first message.
struct Hello {
  std::uint64_t cluster = 0;  ///< Zero from a newcomer, which only wants the answer and the roster.
  runtime::NodeId node = 0;
  runtime::ShardId shards = 0;
  bool worker = false;
  std::uint64_t process = 0;  ///< Drawn at each start, to tell a node from a copy of its folder.
  bool listed = false;        ///< The dialler's roster has a member at the address that it dialled.
  std::vector<runtime::NodeId> present;                ///< For a newcomer: the members that are up.
  runtime::FeatureLevel level = runtime::first_level;  ///< The cluster's, as the sender knows it.
  runtime::FeatureLevel supports = runtime::first_level;
};

/// In place of the answering `Hello`. The connection then closes.
struct Refusal {
  std::string reason;
};

/// Sent when it changes, and several times a second to show that the sender is alive.
struct Report {
  std::uint64_t roster_version = 0;
  bool draining = false;
  std::vector<runtime::ReplicaStatus> replicas;  ///< By shard.
  runtime::Since<3, runtime::Millis> clock_error;
};

/// Asks for the receiver's tree, or with a path, that it kill that actor.
struct TreeQuestion {
  std::uint64_t number = 0;
  std::optional<std::string> restart;
};

struct TreeAnswer {
  std::uint64_t number = 0;
  std::optional<supervisors::TreeEntry> tree;
  bool restarted = false;
};

/// What the founders of a cluster must agree on.
struct FoundingTerms {
  std::vector<runtime::Address> peers;  ///< Sorted.
  runtime::ShardId shards = 0;
  std::uint32_t voters = 0;

  bool operator==(const FoundingTerms&) const = default;
};

/// From a node with an empty folder, which waits for its peers. It comes after the `Refusal` of a
/// newcomer, where a node that does not know this message has stopped reading.
struct Candidate {
  runtime::Member member;  ///< Its address is empty until it knows which of the peers it is.
  FoundingTerms terms;
};

using PeerMessage =
    std::variant<Hello, Refusal, Report, runtime::Roster, runtime::Envelope, TreeQuestion,
                 TreeAnswer, runtime::Piece, runtime::PieceAck, Candidate>;

std::string preamble();
std::string frame(const PeerMessage& message);
/// The envelope that a piece completes, if any. After an error the connection is of no more use.
runtime::Result<std::optional<runtime::Envelope>> assemble(runtime::PieceReceiver& receiver,
                                                           runtime::Piece&& piece);

/// Cuts one connection's bytes into messages.
class FrameReader {
 public:
  void feed(std::string_view bytes);
  /// The next whole message, if there is one. After an error the connection is of no more use.
  runtime::Result<std::optional<PeerMessage>> next();
  /// Until the peer has been admitted, its frames must be small.
  void allow_large_frames();

 private:
  std::string buffer_;
  std::size_t consumed_ = 0;
  bool past_preamble_ = false;
  std::size_t max_frame_bytes_ = 1 << 10;
};

}  // namespace muster::actors
