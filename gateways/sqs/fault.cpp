#include "gateways/sqs/fault.hpp"

#include "runtime/model/text.hpp"

namespace muster::sqs {
namespace {

/// Clients try again after a 503 or a throttle, and give up after anything else.
const Code& code_for(runtime::ErrorCode code) {
  using runtime::ErrorCode;
  switch (code) {
    case ErrorCode::invalid:
    case ErrorCode::too_big:
    case ErrorCode::stale:
    case ErrorCode::no_job:
    case ErrorCode::conflict: return codes::invalid_value;
    case ErrorCode::max_length:
    case ErrorCode::paused: return codes::throttled;
    default: return codes::unavailable;
  }
}

}  // namespace

Fault::Fault(const runtime::Error& error) : Fault(code_for(error.code), error.message) {}

std::string shown(std::string_view text) { return "'" + runtime::printable(text, 100) + "'"; }

}  // namespace muster::sqs
