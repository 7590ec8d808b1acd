#pragma once

// What HTTP clients may cost. docs/http.md says what happens at each bound.

#include <chrono>
#include <cstddef>

namespace muster::web::limits {

inline constexpr std::size_t head_bytes = 16 << 10;
/// The largest body of a job, in base64, with room to spare.
inline constexpr std::size_t body_bytes = 32 << 20;

inline constexpr std::chrono::seconds idle{75};
inline constexpr std::chrono::seconds head_time{10};
/// For the request of a connection that is past the limit.
inline constexpr std::chrono::seconds probe_time{1};
inline constexpr std::chrono::seconds body_pause{30};
inline constexpr std::chrono::seconds body_time{600};

}  // namespace muster::web::limits
