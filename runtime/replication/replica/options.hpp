#pragma once

#include <cstddef>

#include "runtime/model/limits.hpp"
#include "runtime/replication/replica/raft.hpp"

namespace muster::runtime {

struct ReplicaOptions {
  RaftOptions raft;
  ShardId shard = 0;
  ShardId shards = 1;
  /// The state's cache is written out when it holds this much.
  std::size_t cache_bytes = 12 << 20;
  /// The state is made durable after this much log, which bounds the replay at a restart.
  std::size_t checkpoint_bytes = 32 << 20;
  /// Log kept for servers that are away, and for one that is catching up.
  std::size_t trailing_bytes = 32 << 20;
  std::size_t catch_up_bytes = std::size_t{1} << 30;
  std::size_t snapshot_chunk_bytes = 1 << 20;
  /// The same on every replica, or they diverge.
  std::size_t budget_bytes = limits::budget_bytes;
  /// State or an entry of a higher level is thrown as a `StorageFault`.
  FeatureLevel supports = newest_level;
};

}  // namespace muster::runtime
