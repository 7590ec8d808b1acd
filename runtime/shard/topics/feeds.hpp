#pragma once

// How records become jobs. A subscription has a feed in each partition, whose offset moves in the
// same entry that makes the jobs or posts them, so each record gives exactly one, or none
// if the subscription's filter does not take it.
//
// The jobs wait in their queue like any others, so its workers hold back nothing. A feed to another
// shard has one slice of letters under way at a time, which bounds the outbox while it catches up
// or that shard is down.

#include <vector>

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

/// Gives a partition a feed for each of these, and no other.
void match_feeds(Turn& turn, PartitionRow& partition,
                 const std::vector<Subscription>& subscriptions);

/// Makes about a job for each unit of `budget`, and has a timer bring the rest. Returns how many
/// units it has used.
std::uint32_t run_feeds(Turn& turn, PartitionRow& partition, std::uint32_t budget);

/// After a receipt from that shard.
void resume_feeds(Turn& turn, ShardId shard);

}  // namespace muster::runtime
