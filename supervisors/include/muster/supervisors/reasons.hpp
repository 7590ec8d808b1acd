#pragma once

// OTP's exit reasons as CAF errors. A caller includes <caf/error.hpp>, as every actor does.

#include <caf/fwd.hpp>
#include <string>

#include "muster/supervisors/exit.hpp"

namespace muster::supervisors {

/// The reason of a polite stop, and a clean one to quit with: `caf::exit_reason::user_shutdown`.
[[nodiscard]] caf::error shutdown_reason(const std::string& detail = {});

/// A reason to quit with that counts as a crash, and reads as `text` in events and in the tree.
[[nodiscard]] caf::error crash_reason(const std::string& text);

/// Whether `reason` is clean, and its text for people.
[[nodiscard]] Exit to_exit(const caf::error& reason);

/// Makes an exception that leaves one of `self`'s handlers a crash with the exception's text.
/// By default CAF prints the text to standard output and drops it from the exit reason.
void keep_exception_text(caf::scheduled_actor& self);

}  // namespace muster::supervisors
