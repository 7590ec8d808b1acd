#pragma once

// Which operations a token may use, by its roles and by what it is allowed beside them. The guard
// checks what each request reaches.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gateways/server/plan.hpp"

namespace muster::gateway {

/// What `Permit::allowed` calls it: "CANCEL", or "CRON SET".
std::string right_to(const protocol::AnySpec& spec);

/// The operations that a word of a token's `allow` stands for, in any case; none if it is unknown.
/// "CANCEL" leaves out CANCEL QUEUE, but "CRON", which has only subcommands, has them all.
std::vector<const protocol::AnySpec*> operations_named(std::string_view word);

/// Whether the token is refused it for covering only some queues, whatever the request names.
bool needs_more_queues(const Permit& permit, const protocol::AnySpec& spec);

/// Why the token may not have this plan, whatever its queues.
std::optional<std::string> objection(const Permit& permit, const protocol::AnySpec& spec,
                                     const Plan& plan);

/// The operationIds of the routes that it may use in full, in order.
std::vector<std::string> usable_routes(const Permit& permit);

}  // namespace muster::gateway
