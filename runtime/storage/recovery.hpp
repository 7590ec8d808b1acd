#pragma once

// The way back when a majority of a cluster is gone for good. It gives up "answered means kept",
// so only an operator starts it: a change that only the lost nodes had stored is lost with them.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "runtime/shard/mending.hpp"
#include "runtime/storage/storage.hpp"

namespace muster::runtime {

struct RecoveryPlan {
  std::vector<std::filesystem::path> survivors;  ///< Data folders of stopped nodes. Only read.
  std::filesystem::path target;                  ///< It must be absent or empty.
  /// Drawn at random, so that no node of the old cluster can be taken for a member of the new.
  NodeId node = 0;
  std::uint64_t cluster = 0;
  bool accept_empty_shards = false;  ///< Start empty those that no survivor holds.
  bool accept_stale_shards = false;  ///< Take those that had moved off their best survivor.
};

struct RecoveredShard {
  std::optional<std::filesystem::path> source;  ///< Nothing if it starts empty.
  LogIndex last_entry = 0;
  std::optional<WallTime> last_change;
  StatusCounts counts;
};

struct Recovery {
  std::vector<RecoveredShard> shards;
  std::vector<Gap> gaps;
};

/// Founds a new cluster of one node on the most up-to-date copy of each shard that the survivors
/// hold. Throws `std::runtime_error` with a message for people.
Recovery recover(const RecoveryPlan& plan);

}  // namespace muster::runtime
