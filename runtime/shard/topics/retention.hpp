#pragma once

// A partition drops its oldest records once they are too old or too many, but never one that a
// subscription has yet to make a job of.

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

/// After the partition has gained records.
void plan_trim(Turn& turn, PartitionRow& partition, const TopicSettings& settings);
/// After its settings have changed.
void trim_soon(Turn& turn, PartitionRow& partition);
/// Has the partition of a deleted topic trimmed to nothing, and then removed.
void discard(Turn& turn, PartitionRow& partition);

/// Drops what is due, about a segment for each unit of `budget`. Returns how many it has used.
std::uint32_t trim(Turn& turn, PartitionRow& partition, std::uint32_t budget);

}  // namespace muster::runtime
