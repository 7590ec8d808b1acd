#pragma once

#include <vector>

#include "actors/cluster/peer_protocol.hpp"
#include "runtime/model/address.hpp"

namespace muster::actors {

/// What a newcomer must know of a cluster before it can start.
struct Introduction {
  Hello member;
  runtime::Roster roster;
};

/// Asks each of the addresses in turn, blocking, until one answers or `limit` has passed. Throws
/// `std::runtime_error`, with what went wrong at each, if none does. A newcomer replaces
/// the member at its `own` address, so it also waits for as long as that member is running.
Introduction seek_introduction(const std::vector<runtime::Address>& addresses,
                               const runtime::Address& own, runtime::Millis limit);

}  // namespace muster::actors
