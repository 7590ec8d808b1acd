#pragma once

#include <optional>

#include "actors/pool/worker.hpp"
#include "runtime/model/command.hpp"

namespace muster::actors {

/// The command that reports an outcome. It breaks no limit: a result that would becomes a failure.
/// `Suspended` has none.
std::optional<runtime::Command> to_command(const runtime::JobRef& token, Outcome outcome);

/// The plain failure to send, if any, when such a command has been refused, so that its job does
/// not have to lapse.
std::optional<runtime::Command> in_place_of(const runtime::Command& refused,
                                            const runtime::Error& why);

}  // namespace muster::actors
