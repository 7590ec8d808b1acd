#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/shard/turn.hpp"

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

// Its parts.

inline Turn turn_of(State& state) { return {state, state.header.time, Random{0}}; }
/// Makes the shards of each topic agree.
void reconcile_topics(std::span<State* const> shards);
/// Frees the tasks that wait for a lost letter. The shards must agree on which letters have come.
void reconcile_tasks(std::span<State* const> shards);

}  // namespace muster::runtime
