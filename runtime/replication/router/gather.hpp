#pragma once

// One answer out of the replies of several shards.

#include <cstdint>
#include <functional>

#include "runtime/replication/router/shard_client.hpp"

namespace muster::runtime {

using Fold = std::function<void(Reply& sum, Reply&& part)>;

/// Adds a Count, Totals or QueueInfo to one of its kind, and ignores any other reply.
void add_up(Reply& sum, Reply&& part);

/// An answer that takes `parts` replies. It passes on their sum, or else an error. With no parts,
/// that happens at once.
Answer gather(std::size_t parts, Reply start, Answer answer, Fold fold = add_up);

/// The error for an operation that has changed some jobs. UNAVAILABLE would promise that it has
/// not.
Error after_changing(std::uint64_t jobs, Error error);

}  // namespace muster::runtime
