#pragma once

// Checks of what other nodes send. Decoding proves only a message's shape. These also reject values
// that no correct node can have sent, which libraft would not: Debian builds it without its
// assertions. They are no defence against a member that lies, which Raft does not withstand.

#include <cstdint>

#include "runtime/model/command.hpp"
#include "runtime/replication/message.hpp"

namespace muster::runtime {

bool is_valid(const RaftMessage& message);
bool is_valid(const SnapshotChunk& chunk);
bool is_valid(const ProbeReply& reply);
/// Once logged, commands that cannot be read would stop every replica, at every start.
bool is_valid(const Request& request);

/// The type of reply that a router relies on, for the commands whose replies it reads.
enum class Expected : std::uint8_t { any, done, count, leased, topic_copy, assignment };
Expected expected_of(const Command& command);

/// Whether a reply can be the one to that command or read, in a cluster of so many shards.
bool is_valid(const Reply& reply, Expected expected, ShardId shards);
bool is_valid(const Reply& reply, const Read& read, ShardId shards);

}  // namespace muster::runtime
