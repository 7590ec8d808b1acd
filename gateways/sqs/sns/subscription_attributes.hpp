#pragma once

// A subscription's attributes. Its FilterPolicy and FilterPolicyScope together are its filter.

#include <map>

#include "gateways/sqs/call.hpp"

namespace muster::sqs {

using AttributeValues = std::map<std::string, std::string>;

/// Those that can be set, as far as they are.
AttributeValues attributes_of(const runtime::SubscriptionInfo& subscription);

/// The command that gives a subscription `changes`, and leaves its other attributes. For a new one,
/// `present` has only its queue. An empty value removes an attribute.
runtime::Subscribe amended(const Call& call, const std::string& topic,
                           const runtime::SubscriptionInfo& present,
                           const AttributeValues& changes);

}  // namespace muster::sqs
