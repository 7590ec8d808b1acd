#pragma once

// A tenant has a row while it has a lane, a running job or a recent start that its rate counts. The
// jobs without a tenant take their turns as one tenant with no name and no limits.

#include <functional>
#include <string>

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

const Tenant* find_tenant(State& state, const Queue& queue, const std::string& name);

bool at_concurrency_limit(const Tenant& tenant, const Queue& queue);
bool at_rate_limit(const Tenant& tenant, const Queue& queue, ElapsedTime now);

/// Runs `change` on a tenant, and derives from the result its places in the rotations, its timer,
/// and whether it needs a row at all.
void change_tenant(Turn& turn, Queue& queue, const std::string& name,
                   const std::function<void(Tenant&)>& change);

void enter_lane(Turn& turn, Queue& queue, const Job& job);
void leave_lane(Turn& turn, Queue& queue, const Job& job);

}  // namespace muster::runtime
