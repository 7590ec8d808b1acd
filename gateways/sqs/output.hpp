#pragma once

// An action makes its result as the JSON protocol has it. This spells that, or a fault, in the
// protocol of the request.

#include <string>
#include <string_view>

#include "gateways/sqs/fault.hpp"
#include "gateways/sqs/input.hpp"
#include "gateways/web/message.hpp"

namespace muster::sqs {

enum class Protocol : std::uint8_t { sqs_json, sqs_query, sns_query };

/// `result` is null for an action that has none.
web::Response spell_result(Protocol protocol, std::string_view action, const Json& result);
web::Response spell_fault(Protocol protocol, const Fault& fault);

std::string_view code_in(Protocol protocol, const Code& code);

}  // namespace muster::sqs
