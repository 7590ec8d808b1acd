#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include "runtime/model/error.hpp"

namespace muster::client {

/// What was asked for did not work. The message is safe for a terminal.
class Failure : public std::runtime_error {
  using runtime_error::runtime_error;
};

/// No server gave an answer. A change may have been applied all the same.
class Disconnected : public Failure {
  using Failure::Failure;
};

/// No connection could be made.
class Unreachable : public Disconnected {
  using Disconnected::Disconnected;
};

/// Whether a server could not do what another might.
inline bool is_outage(runtime::ErrorCode code) {
  return code == runtime::ErrorCode::unavailable || code == runtime::ErrorCode::unknown;
}

/// A server's refusal, for people: its code, unless that is only ERR, and its message.
std::string describe(const runtime::Error& refusal);

/// The reply. Throws a refusal as a `Failure`.
template <class Reply>
Reply accepted(runtime::Result<Reply> result) {
  if (!result) throw Failure{describe(result.error())};
  return std::move(*result);
}

}  // namespace muster::client
