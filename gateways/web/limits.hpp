#pragma once

// What HTTP clients may cost. docs/http.md says what happens at each bound.

#include <chrono>
#include <cstddef>

namespace muster::http::limits {

inline constexpr std::size_t head_bytes = 16 << 10;
/// The largest body of a job, in base64, with room to spare.
inline constexpr std::size_t body_bytes = 32 << 20;
inline constexpr std::size_t fields = 256;
inline constexpr std::size_t list_items = 100'000;

inline constexpr std::chrono::seconds idle{75};
inline constexpr std::chrono::seconds head_time{10};
/// For the request of a connection that is past the limit.
inline constexpr std::chrono::seconds probe_time{1};
inline constexpr std::chrono::seconds body_pause{30};
inline constexpr std::chrono::seconds body_time{600};
inline constexpr std::chrono::milliseconds long_poll{300'000};

/// With more queues, a scrape makes do with a recent reading of the census, and asks for no new
/// one.
inline constexpr std::size_t freshly_metered_queues = 10'000;

// Of each kind of label in the metrics.
inline constexpr std::size_t metered_queues = 500;
inline constexpr std::size_t metered_topics = 100;
inline constexpr std::size_t metered_readers = 20;  ///< Groups, and subscriptions, of one topic.

}  // namespace muster::http::limits
