#pragma once

// What clients may cost. docs/protocol.md says what happens at each bound.

#include <chrono>
#include <cstddef>

#include "runtime/model/limits.hpp"

namespace muster::gateway::limits {

// Refused with TOOBIG; the rest of the command is skipped.
inline constexpr std::size_t argument_bytes = runtime::limits::body_bytes;
/// The largest FINISH, with room for the names and options of its follow-ups.
inline constexpr std::size_t request_bytes = runtime::limits::finish_bytes + (8 << 20);

// Taken for broken framing.
inline constexpr std::size_t skippable_bytes = 512 << 20;
inline constexpr std::size_t arguments = 1 << 20;
inline constexpr std::size_t inline_bytes = 64 << 10;

/// Of a client that has yet to give a token, where one is needed. Past any, it is closed.
inline constexpr std::size_t anonymous_request_bytes = 16 << 10;
inline constexpr std::size_t anonymous_commands = 100;
inline constexpr std::chrono::seconds anonymous_time{10};

// No further command starts.
inline constexpr std::size_t commands_in_flight = 4096;
inline constexpr std::size_t bytes_in_flight = 16 << 20;
inline constexpr std::size_t large_reads_in_flight = 4;
inline constexpr std::size_t unsent_bytes = 16 << 20;

// The socket is no longer read.
/// Behind commands that wait only for the node.
inline constexpr std::size_t busy_read_ahead_bytes = 1 << 20;
/// Behind a wait, or replies that are not read. It is generous because many clients write a whole
/// pipeline before they read any reply, and would otherwise deadlock.
inline constexpr std::size_t read_ahead_bytes = 16 << 20;

// For all the connections of a gateway together, at each gate: see admission.hpp.
inline constexpr std::size_t all_operations_in_flight = 16'384;
inline constexpr std::size_t all_bytes_in_flight = 32 << 20;
/// Larger ones have a gate of their own, so that a few on a slow link keep no small one out.
inline constexpr std::size_t small_addition_bytes = 64 << 10;
/// Well under what a router puts in one request, so that a write behind them joins the next.
inline constexpr std::size_t all_large_reads_in_flight = 1024;
/// A backlog holds what its gate has let through in this time, and always has room for a few.
inline constexpr std::chrono::milliseconds backlog_time{1000};
inline constexpr std::size_t short_backlog_clients = 32;
inline constexpr std::chrono::milliseconds admission_time{2000};
inline constexpr std::chrono::milliseconds visit_time{250};

// For what they hold in their buffers together: see buffers.hpp.
inline constexpr std::size_t tight_bytes = 80 << 20;
static_assert(tight_bytes > request_bytes, "the largest command must fit while it is alone");
inline constexpr std::size_t all_buffered_bytes = 160 << 20;
inline constexpr std::chrono::milliseconds stall_time{2000};
// With the replies that the loop has yet to take. Past these, a read or a fetch is refused instead.
inline constexpr std::size_t room_for_large_replies = 96 << 20;
inline constexpr std::size_t room_for_replies = 128 << 20;

/// A scan with BUSYLOOP stops here, and returns a cursor after all.
inline constexpr std::size_t busy_scan_bytes = 64 << 20;

// Of the census.
inline constexpr std::size_t counted_queues = 100'000;  ///< With work. A reading stops there.
/// Without work: so many that were just used, and so many others. A reading passes over the rest.
inline constexpr std::size_t counted_idle_queues = 10'000;
inline constexpr std::uint32_t census_page = 250;  ///< A shard's other work waits for one.
inline constexpr std::size_t census_samples = 720;
inline constexpr std::size_t charted_queues = 200;  ///< A sample keeps the busiest,
inline constexpr std::size_t watched_queues = 100;  ///< and those whose history was last asked for.

}  // namespace muster::gateway::limits
