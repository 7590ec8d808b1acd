#pragma once

// A router numbers its batches, and a session remembers how far they have been applied and what
// they were answered. So the router may send a batch again, to any leader, until it has the answer.

#include <functional>
#include <vector>

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

/// A session that has not been used for this long may be forgotten. Routers replace theirs sooner.
inline constexpr Millis session_life = std::chrono::hours{1};
/// Past this many, the least recently used is forgotten early.
inline constexpr std::uint64_t max_sessions = 10'000;

/// Runs a batch's commands, and keeps their replies, if it is the next of its session.
void apply_once(Turn& turn, const Batch& batch, const std::function<std::vector<Reply>()>& run);

}  // namespace muster::runtime
