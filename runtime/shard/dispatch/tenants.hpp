#pragma once

// A tenant has a row while it has a lane, a running job, limits of its own, or a recent start that
// its rate counts. The jobs without a tenant take their turns as one tenant with no name and no
// limits.

#include <functional>
#include <string>

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

const Tenant* find_tenant(State& state, const Queue& queue, const std::string& name);

// Its own limit, or else its queue's.
std::uint32_t concurrency_of(const Tenant& tenant, const Queue& queue);
Rate rate_of(const Tenant& tenant, const Queue& queue);

bool at_concurrency_limit(const Tenant& tenant, const Queue& queue);
bool at_rate_limit(const Tenant& tenant, const Queue& queue, ElapsedTime now);

/// Runs `change` on a tenant, and derives from the result its places in the rotations, its timer,
/// and whether it needs a row at all.
void change_tenant(Turn& turn, Queue& queue, const std::string& name,
                   const std::function<void(Tenant&)>& change);

/// With no limits, it follows its queue again.
void limit_tenant(Turn& turn, Queue& queue, const std::string& name, const TenantLimits& limits);
Reply apply(Turn& turn, LimitTenant&& command);
TenantList list_tenants(State& state, const ListTenants& list);

void enter_lane(Turn& turn, Queue& queue, const Job& job);
void leave_lane(Turn& turn, Queue& queue, const Job& job);

}  // namespace muster::runtime
