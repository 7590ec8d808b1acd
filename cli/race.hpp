#pragma once

// A server that is frozen or cut off says nothing, and one that is only slow says nothing for a
// while. So a client gives up on neither too soon: after a second it asks the next as well, and
// takes whichever answer comes first.

#include <optional>
#include <span>

#include "cli/connection.hpp"

namespace muster::cli {

/// Sends a command that is safe to repeat, first on `connection` if there is one and then to
/// `servers` in turn, and leaves the winner in `connection`. A server is out once its connection
/// breaks, it reports an outage, or it has been silent for `patience`. Throws `Disconnected` if all
/// are.
Answer race(std::optional<Connection>& connection, std::span<const Address> servers,
            const Words& words, runtime::Millis patience);

/// Connects to the first of `servers` to answer a PING: a frozen one still accepts connections, and
/// must not be sent anything that matters. Throws `Disconnected`.
Connection connect_to_any(std::span<const Address> servers);

/// Whether the reply says that its server could not do what another might.
bool is_outage(const Answer& answer);

}  // namespace muster::cli
