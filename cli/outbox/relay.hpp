#pragma once

#include <memory>

#include "actors/node/service.hpp"
#include "cli/commands.hpp"

namespace muster::cli::outbox {

/// Turns a table's rows into jobs, by the rule in baton.hpp. It keeps nothing of its own, so it
/// meets any failure of either side by crashing, and its supervisor starts another.
std::unique_ptr<actors::Service> make_relay(const Outbox& options);

}  // namespace muster::cli::outbox
