#pragma once

// Which worker gets an actor's messages. Each part of a queue knows its *hosts*, and reserves a
// message that becomes ready for the one with the greatest weight for its key. Nothing is stored
// for each actor, and any worker may take the message once the reservation is over.

#include <string>

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

const Host* find_host(const Queue& queue, std::uint64_t keeper);
/// Null if the queue has none that is present.
const Host* host_of(const Queue& queue, const std::string& key, ElapsedTime now);

Reply apply(Turn& turn, HostActors&& command);

// For life_cycle.cpp: before a job is listed, and when a reservation for a host runs out.
void reserve_for_host(Turn& turn, const Queue& queue, Job& job);
void note_missed_reservation(Queue& queue, const Kept& kept);

/// For a lease from this queue, whether or not it gets anything.
void note_lease(Turn& turn, const Queue& queue, std::uint64_t keeper);

/// At the end of a turn, tells the hosts among `Turn::offers` that have messages to take.
void report_offers(Turn& turn);

}  // namespace muster::runtime
