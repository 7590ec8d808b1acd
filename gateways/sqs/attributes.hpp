#pragma once

// A queue's attributes. Those that Muster has a setting for are that setting, so QCONFIG and this
// API show the same.

#include "gateways/sqs/call.hpp"

namespace muster::sqs {

/// Reads the call's `Attributes`, checks a dead-letter queue that they name, and goes on.
Step with_change(const Call& call, const std::string& queue,
                 std::function<Step(runtime::QueueChange)> then);

/// The wanted ones, as text by name.
Json describe_queue(const Call& call, const runtime::QueueInfo& queue,
                    const std::vector<std::string>& wanted);

// These refuse a value with InvalidAttributeValue.
std::uint32_t read_amount(const std::string& name, const std::string& value, Range range);
/// Whether it is the second.
bool read_choice(const std::string& name, const std::string& value, const std::string& first,
                 const std::string& second);
bool read_flag(const std::string& name, const std::string& value);
Json read_document(const std::string& name, std::string_view value);

}  // namespace muster::sqs
