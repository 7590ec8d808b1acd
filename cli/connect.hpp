#pragma once

#include "cli/commands.hpp"
#include "cli/failure.hpp"
#include "client/client.hpp"

namespace muster::cli {

/// The same failure, with a line on how to start, name or sign in to a server.
client::Unreachable with_advice(const client::Unreachable& failure);

/// A client that is connected. Throws a `client::Unreachable` with advice.
client::Client connect(const ClientOptions& options, client::Patience patience = {});

}  // namespace muster::cli
