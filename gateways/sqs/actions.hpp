#pragma once

#include <span>
#include <string_view>

#include "gateways/sqs/call.hpp"

namespace muster::sqs {

/// The roles that may take an action, beside admin.
enum class For : std::uint8_t {
  admin,
  everyone,
  readers,
  senders,  ///< Producers, and workers, who can add jobs as follow-ups anyway.
  workers,
};

struct Action {
  std::string_view name;
  For who{};
  Step (*start)(const Call&) = nullptr;
};

// SQS's.
std::span<const Action> queue_actions();
std::span<const Action> sending_actions();
std::span<const Action> receiving_actions();
std::span<const Action> redrive_actions();
std::span<const Action> queue_permission_actions();
// SNS's.
std::span<const Action> topic_actions();
std::span<const Action> subscription_actions();
std::span<const Action> topic_permission_actions();

/// Null if the protocol's service has none of that name.
const Action* find_action(Protocol protocol, std::string_view name);
/// Throws unless the key may take it. One that is allowed an action may take its batch too.
void check_rights(const Action& action, const gateway::Permit& permit);

}  // namespace muster::sqs
