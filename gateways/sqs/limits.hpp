#pragma once

// What a request may cost, and SQS's own bounds. docs/sqs.md lists them.

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace muster::sqs::limits {

/// The largest batch in its most wasteful spelling, with room to spare.
inline constexpr std::size_t request_bytes = 8 << 20;
inline constexpr std::size_t values = 2'000;
inline constexpr std::size_t depth = 10;

inline constexpr std::size_t entries = 10;
inline constexpr std::size_t attributes = 10;
inline constexpr std::size_t name_bytes = 80;  ///< Of a queue, a batch's entry or a permission.
inline constexpr std::size_t id_bytes = 128;   ///< Of a group, a repeat or a receive.
inline constexpr std::size_t trace_bytes = 1024;
inline constexpr std::size_t topic_name_bytes = 256;
inline constexpr std::size_t publish_bytes = 256 << 10;
inline constexpr std::uint32_t listed_queues = 1'000;

inline constexpr std::uint32_t delay_seconds = 900;
inline constexpr std::uint32_t wait_seconds = 20;
inline constexpr std::uint32_t visibility_seconds = 12 * 3600;

inline constexpr std::chrono::minutes clock_skew{15};
inline constexpr std::chrono::seconds presigned_life{7 * 24 * 3600};

}  // namespace muster::sqs::limits
