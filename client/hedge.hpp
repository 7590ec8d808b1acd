#pragma once

// Hedged requests. A frozen server and a slow one are both silent, so neither is given up on soon.
// After a second the next server is asked as well, and the first answer wins. Each address of a
// name counts as a server.

#include <optional>
#include <span>
#include <vector>

#include "client/connection.hpp"

namespace muster::client {

/// How long one server has before the next is asked as well.
inline constexpr Millis head_start{1'000};

/// Connects to the first of `servers` to answer a PING: a frozen one still accepts connections, and
/// must not be sent anything that matters. Gives nothing if all their addresses are `excluded`.
/// Throws `Unreachable`.
std::optional<Connection> connect_to_any(const std::vector<Address>& servers, Millis patience,
                                         std::span<const Endpoint> excluded = {});

/// Sends a command that is safe to repeat, first on `connection` and then to `servers` in turn, and
/// leaves the winner in `connection`. A server is out once its connection breaks, it reports an
/// outage, or it has been silent for `patience` after the `wait` that the command allows it. Throws
/// `Disconnected` if all are.
RespValue ask_any(std::optional<Connection>& connection, const std::vector<Address>& servers,
                  const Words& words, Millis patience, Millis wait);

}  // namespace muster::client
