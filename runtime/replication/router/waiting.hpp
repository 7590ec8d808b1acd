#pragma once

// What the operations that may wait have in common: fetches, awaits, and reads of topics.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>

#include "runtime/model/operation.hpp"
#include "runtime/replication/router/shard_client.hpp"

namespace muster::runtime {

/// Names an operation that may wait. Later ones have greater tickets.
using Ticket = std::uint64_t;

/// Starts an operation in the router that replaces this one.
using Restart = std::function<void(Ticket, Operation&&, Answer)>;

/// The `wait` of an operation that has this deadline.
inline std::optional<Millis> wait_until(std::optional<Instant> deadline, Instant now) {
  if (!deadline || *deadline == Instant::max()) return std::nullopt;
  return std::max(Millis{0}, std::chrono::ceil<Millis>(*deadline - now));
}

}  // namespace muster::runtime
