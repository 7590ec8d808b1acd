#pragma once

#include <cstddef>
#include <cstdint>

namespace muster::runtime::limits {

// Refused with TOOBIG.
inline constexpr std::size_t body_bytes = 16 << 20;  ///< Of a body or a result.
inline constexpr std::size_t name_bytes = 512;
inline constexpr std::size_t follow_ups = 10'000;
inline constexpr std::size_t finish_bytes = 64 << 20;  ///< Of a result and its follow-ups.
inline constexpr std::size_t jobs_per_command = 100'000;
inline constexpr std::size_t queues_per_fetch = 1'000;
inline constexpr std::uint32_t steps = 1'000'000;  ///< Of a task, with its children and undos.
inline constexpr std::size_t undos = 1'000;
inline constexpr std::size_t unused_signals = 1'000;
inline constexpr std::uint32_t map_items = 1'000'000;    ///< Of one map.
inline constexpr std::uint32_t signal_keys = 1'000'000;  ///< Of a job, for DEDUP.
inline constexpr std::size_t exchange_items = 10'000;    ///< Of each sort, and of a MAP or a WRITE.
inline constexpr std::size_t exchange_bytes = 64 << 20;
inline constexpr std::size_t waits = 1'000;  ///< Signals and joins that a task awaits at one time.
inline constexpr std::size_t streams = 100;  ///< Of a job.
inline constexpr std::size_t stream_item_bytes = 1 << 20;
inline constexpr std::size_t stream_bytes = 64 << 20;
inline constexpr std::size_t stream_item_overhead = 32;  ///< What each counts as beyond its bytes.
inline constexpr std::size_t kinds_of_needs = 1'000;     ///< Among a queue's ready jobs.
inline constexpr std::size_t actor_timers = 1'000;       ///< Of one actor.
inline constexpr std::size_t timer_body_bytes = 64 << 10;
inline constexpr std::uint32_t run = 1'000;               ///< Jobs of one key in one grant.
inline constexpr std::size_t open_asks = 1'000;           ///< Of one message.
inline constexpr std::size_t hosts = 1'000;               ///< Of an actors' queue.
inline constexpr std::uint64_t limited_tenants = 10'000;  ///< Of a queue, with limits of their own.

inline constexpr std::int32_t priority = 1'000'000;  ///< The greatest; its negative is the least.
inline constexpr std::size_t resources = 16;
inline constexpr std::size_t resource_name_bytes = 64;

// Cut to size: a long message must not keep a failure from being recorded.
inline constexpr std::size_t error_bytes = 8 << 10;
inline constexpr std::size_t progress_bytes = 1 << 10;
inline constexpr std::size_t worker_bytes = 128;
inline constexpr std::size_t log_item_bytes = 16 << 10;
inline constexpr std::size_t log_bytes = 4 << 20;    ///< The latest are kept.
inline constexpr std::size_t detail_bytes = 512;     ///< Of an event in a job's history.
inline constexpr std::size_t kept_events = 100;      ///< Of a job's attempts; its steps all stay.
inline constexpr std::uint32_t shown_steps = 1'000;  ///< The latest, in a job's history.

// A reply that lists jobs stops at whichever it reaches first, and always has room for one job.
inline constexpr std::uint32_t jobs_per_reply = 10'000;
inline constexpr std::uint32_t children_per_reply = 1'000;
inline constexpr std::size_t reply_bytes = 16 << 20;

/// A larger value is left out of a task's record, and is asked for by itself.
inline constexpr std::size_t record_value_bytes = 32 << 10;

/// Of all the replies to one request. What does not fit is asked for again.
inline constexpr std::size_t response_bytes = 32 << 20;

/// How many timers or jobs one log entry works through, so that bulk work delays nobody for long.
inline constexpr std::uint32_t slice = 1'000;
/// And how many stored bytes. Every replica must use the same: see shard/budget.hpp.
inline constexpr std::size_t budget_bytes = 4 << 20;

inline constexpr std::uint32_t shards = 256;
inline constexpr std::size_t members = 64;

}  // namespace muster::runtime::limits
