#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/replication/replica/log_store.hpp"
#include "runtime/shard/state_store.hpp"

namespace muster::runtime {

/// Who a node is. It is fixed when its data folder is made.
struct Identity {
  NodeId node = 0;
  std::uint64_t cluster = 0;
  ShardId shards = 0;
  /// It founded its cluster on what was left of a lost one. That one's nodes may still dial it,
  /// which does not mean that its disk was wiped.
  bool recovered = false;
};

/// `verifying` is read-only too, and first checks every block of every table.
enum class Opening { create, existing, read_only, verifying };

constexpr bool only_reads(Opening opening) {
  return opening == Opening::read_only || opening == Opening::verifying;
}

/// All that a node stores. It outlives the actors that use it.
class Storage {
 public:
  virtual ~Storage() = default;

  virtual LogStore& logs() = 0;
  /// One at a time for each shard: a new one may be opened once the last is no longer used.
  virtual std::shared_ptr<StateStore> open_state(ShardId shard) = 0;
  /// Returns once the commits of every shard would survive a crash.
  virtual void sync_state() = 0;
};

}  // namespace muster::runtime
