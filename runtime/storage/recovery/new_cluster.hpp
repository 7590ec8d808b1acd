#pragma once

// What a recovery and a restore have in common: a new cluster of one node, with old data.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

#include "runtime/shard/recovery/reconcile.hpp"
#include "runtime/storage/storage.hpp"

namespace muster::runtime {

struct NewCluster {
  std::filesystem::path folder;  ///< It must be absent or empty.
  /// Drawn at random, so that no node of the old cluster can be taken for a member of the new.
  NodeId node = 0;
  std::uint64_t id = 0;
  WallTime now;
};

struct RecoveredShard {
  std::optional<std::filesystem::path> source;  ///< The survivor that had it.
  LogIndex last_entry = 0;
  std::optional<WallTime> last_change;
  StatusCounts counts;
};

struct Recovery {
  std::vector<RecoveredShard> shards;
  std::vector<Gap> gaps;
};

/// Throws `std::runtime_error` if something is there.
void require_vacant(const std::filesystem::path& folder);

/// `fill` commits each shard's state to its store. Until this returns, no node starts on the
/// folder.
Recovery found_cluster(const NewCluster& cluster, ShardId shards,
                       const std::function<void(ShardId, StateStore&)>& fill);

}  // namespace muster::runtime
