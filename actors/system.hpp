#pragma once

#include <caf/fwd.hpp>
#include <memory>

#include "muster/supervisors/tree.hpp"

namespace muster::actors {

enum class Networking { off, on };

/// An actor system that sleeps when idle, reads no file and writes nothing to the console.
/// Destroying it waits for all its actors to exit. It calls `buffer_stock_log`, since they log.
[[nodiscard]] std::shared_ptr<caf::actor_system> make_actor_system(
    Networking networking = Networking::off);

/// Users' actors, and whatever they spawn, have an actor system to themselves, so that they cannot
/// hold up heartbeats. It is never destroyed: that would wait for an actor that is stuck.
[[nodiscard]] caf::actor_system& users_system();

/// Writes a supervisor's event to spdlog's default logger. It suits `RootOptions::on_event`.
void log_event(const supervisors::Event& event);

}  // namespace muster::actors
