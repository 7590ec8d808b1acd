#pragma once

// A server that is frozen or cut off says nothing, and one that is only slow says nothing for a
// while. So a client gives up on neither too soon: after a second it asks the next as well, and
// takes whichever answer comes first. Each address of a name counts as a server.

#include <optional>
#include <span>

#include "cli/old_client/connection.hpp"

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

/// The same, to none of `refused`. Gives nothing if the servers have no other address.
std::optional<Connection> connect_to_another(std::span<const Address> servers,
                                             std::span<const Endpoint> refused);

}  // namespace muster::cli
