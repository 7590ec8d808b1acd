#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace muster::runtime {

using Millis = std::chrono::milliseconds;
using Micros = std::chrono::microseconds;

/// The longest delay, lease, TTL or retention. It keeps every sum of times far from overflow.
inline constexpr Millis max_duration = std::chrono::hours{24 * 36'500};

struct ActiveClock {};
struct ElapsedClock {};

/// Time while the shard had a leader. It drives leases and max-run, so that neither an outage nor
/// a clock step ends one.
using ActiveTime = std::chrono::time_point<ActiveClock, Micros>;
/// Active time plus the outages. It drives delays, backoff, TTL and retention.
using ElapsedTime = std::chrono::time_point<ElapsedClock, Micros>;
/// The leader's wall clock, which may go back. It drives `AT` and cron, and is shown to people.
using WallTime = std::chrono::time_point<std::chrono::system_clock, Micros>;
/// One process's monotonic clock. It is never stored or sent.
using Instant = std::chrono::time_point<std::chrono::steady_clock, Micros>;

/// The end of the year 9999.
inline constexpr WallTime last_time{std::chrono::seconds{253'402'300'799}};

/// The time of a log entry, as its leader stamped it.
struct LogTime {
  ActiveTime active;
  ElapsedTime elapsed;
  WallTime wall;
};

/// Reads `250ms`, `30s`, `5m`, `2h`, `7d`, or a bare number of seconds. Returns nothing for any
/// other text, and for more than `max_duration`.
std::optional<Millis> parse_duration(std::string_view text);

/// Writes a duration in the largest unit that divides it, so that `parse_duration` reads it back.
std::string format_duration(Millis duration);

/// The same in whole days, hours, minutes or seconds, for people.
std::string format_roughly(Millis duration);

/// Reads RFC 3339, such as `2027-03-14T07:00:00Z`, from 1970 to 9999.
std::optional<WallTime> parse_time(std::string_view text);

/// Writes RFC 3339 in UTC, with as much of a fraction as it takes.
std::string format_time(WallTime time);

}  // namespace muster::runtime
