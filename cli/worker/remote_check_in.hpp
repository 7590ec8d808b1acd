#pragma once

#include <vector>

#include "actors/pool/presence.hpp"
#include "runtime/model/cluster/address.hpp"

namespace muster::cli {

/// Sends a worker's check-ins over RESP, on a connection of their own.
///
/// They need shard 0, which the worker's jobs may not. So a server that fails one is not held to
/// have failed, or every connection of the process would leave it.
actors::Presence::Send send_to(std::vector<runtime::Address> servers);

}  // namespace muster::cli
