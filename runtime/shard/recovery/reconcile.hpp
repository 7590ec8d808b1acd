#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/shard/state.hpp"

namespace muster::runtime {

/// Two shards disagreed about the letters from one to the other.
struct Gap {
  ShardId from = 0;
  ShardId to = 0;
  std::uint64_t lost = 0;       ///< They had been delivered, and neither shard has them now.
  std::uint64_t forgotten = 0;  ///< They arrived, but their sender has lost what caused them.
};

/// Makes one cluster out of the states of all its shards, each of which may have lost its latest
/// changes. It is no command: every replica must start from its result.
std::vector<Gap> reconcile(std::span<State* const> shards, WallTime now);

}  // namespace muster::runtime
