#pragma once

// Decoding proves a message's shape, and no more. These rule out what no correct node can have
// sent, before it reaches code that relies on that: Debian's libraft is built without its
// assertions. They are no defence against a member that lies, which Raft does not withstand.

#include <cstdint>

#include "runtime/model/command.hpp"
#include "runtime/replication/message.hpp"

namespace muster::runtime {

bool is_sound(const RaftMessage& message);
bool is_sound(const SnapshotChunk& chunk);
bool is_sound(const ProbeReply& reply);
/// Once logged, commands that cannot be read would stop every replica, at every start.
bool is_sound(const Request& request);

/// What a router makes of the reply to a command, where it does more than pass it on.
enum class Expected : std::uint8_t { any, done, count, leased, topic_copy, assignment };
Expected expected_of(const Command& command);

/// Whether a reply can be the one to that command or read, in a cluster of so many shards.
bool is_sound(const Reply& reply, Expected expected, ShardId shards);
bool is_sound(const Reply& reply, const Read& read, ShardId shards);

}  // namespace muster::runtime
