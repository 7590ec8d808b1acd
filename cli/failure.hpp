#pragma once

// A command that cannot go on throws. `main` prints the message, which must already be safe for a
// terminal, and exits with 2 for a `UsageError`, 75 for `Suspended` and 1 for any other exception.

#include <stdexcept>

#include "client/failure.hpp"

namespace muster::cli {

inline constexpr int exit_success = 0;
inline constexpr int exit_failure = 1;
inline constexpr int exit_usage = 2;
inline constexpr int exit_differs = 3;      ///< Of `apply --check`.
inline constexpr int exit_suspended = 75;   ///< EX_TEMPFAIL.
inline constexpr int exit_timed_out = 124;  ///< As from timeout(1).

/// The command was right, and did not work.
using client::Failure;

/// The arguments or the configuration are wrong, so running the same again cannot help.
class UsageError : public std::runtime_error {
  using runtime_error::runtime_error;
};

/// The job that this command is part of now waits, and its script should end.
class Suspended : public std::runtime_error {
  using runtime_error::runtime_error;
};

}  // namespace muster::cli
