#include "runtime/replication/replica/timekeeper.hpp"

#include <algorithm>

namespace muster::runtime {
namespace {

/// A reading is placed in the middle of its round trip, and so is off by up to half of this.
constexpr Millis longest_round_trip = clock_tolerance;
constexpr Millis reading_life = longest_round_trip + Millis{5000};
/// After an outage, how long a leader whose clocks disagree waits for one that would settle it.
constexpr Millis wait_for_agreement{2000};

/// A machine without a battery starts in 1970, or in 2000. No outage is measured from there.
bool was_set(WallTime time) {
  return time >= std::chrono::sys_days{std::chrono::year{2020} / 1 / 1};
}

bool agree(WallTime a, WallTime b) { return abs(a - b) <= clock_tolerance; }

}  // namespace

void Timekeeper::heard(NodeId server, const ProbeReply& reply, Instant now) {
  const Instant asked{reply.asked};
  if (asked > now || asked < now - longest_round_trip) return;
  if (const auto known = readings_.find(server);
      known != readings_.end() && known->second.asked > asked) {
    return;
  }
  readings_[server] = {asked, reply.wall - (asked + (now - asked) / 2).time_since_epoch()};
  // It was at least that late when the reply came, so nothing ends early. Monotonic clocks drift,
  // and the leader's is the one that counts.
  if (reply.elapsed && (reply.leads_in != 0 || !elapsed_at_zero_))
    elapsed_at_zero_ = *reply.elapsed - now.time_since_epoch();
}

bool Timekeeper::has_read(NodeId server, Instant now) const {
  const auto reading = readings_.find(server);
  return reading != readings_.end() && now <= reading->second.asked + reading_life;
}

std::optional<LogTime> Timekeeper::resume(const LogTime& last, Now now) {
  ElapsedTime start = last.elapsed;
  if (const auto carried = elapsed(now.instant)) {
    start = std::max(start, *carried);
  } else if (was_set(last.wall)) {
    const auto end = end_of_outage(now);
    if (!end) return std::nullopt;
    start += std::max(Micros{0}, *end - last.wall);
  }
  elapsed_at_zero_ = start - now.instant.time_since_epoch();
  return LogTime{last.active, start, wall(last, now)};
}

std::optional<ElapsedTime> Timekeeper::elapsed(Instant now) const {
  if (!elapsed_at_zero_) return std::nullopt;
  return *elapsed_at_zero_ + now.time_since_epoch();
}

WallTime Timekeeper::wall(const LogTime& last, Now now) const {
  if (majority() == 1) return now.wall;
  const Clocks all = clocks(now);
  if (const auto time = agreed(all)) return *time;
  // The log breaks the tie: the right clock is the one that has gone on evenly since its last
  // entry.
  const auto carried = elapsed(now.instant);
  if (!carried || !was_set(last.wall)) return now.wall;
  const WallTime expected = last.wall + (*carried - last.elapsed);
  if (agree(now.wall, expected)) return now.wall;
  if (all.size() < majority()) return expected;
  return std::ranges::min(all, {}, [&](WallTime clock) { return abs(clock - expected); });
}

std::optional<WallTime> Timekeeper::clock_of(NodeId server, Now now) const {
  if (server == self_) return now.wall;
  if (!has_read(server, now.instant)) return std::nullopt;
  return readings_.at(server).wall_at_zero + now.instant.time_since_epoch();
}

Timekeeper::Clocks Timekeeper::clocks(Now now) const {
  const Configuration& group = log_.configuration();
  Clocks clocks;
  if (group.votes(self_)) clocks.push_back(now.wall);
  for (const Server& server : group.servers) {
    if (!server.voter || server.id == self_) continue;
    if (const auto clock = clock_of(server.id, now)) clocks.push_back(*clock);
  }
  return clocks;
}

std::size_t Timekeeper::majority() const {
  return consults_ ? log_.configuration().voters() / 2 + 1 : 1;
}

std::optional<WallTime> Timekeeper::agreed(const Clocks& clocks) const {
  for (const WallTime clock : clocks) {
    const std::size_t backers =
        std::ranges::count_if(clocks, [&](WallTime other) { return agree(clock, other); });
    if (backers >= majority()) return clock;
  }
  return std::nullopt;
}

/// The latest time that a majority's clocks have reached.
std::optional<WallTime> Timekeeper::end_of_outage(Now now) {
  if (majority() == 1) return now.wall;
  Clocks all = clocks(now);
  if (all.size() < majority()) return std::nullopt;
  if (!agreed(all) && all.size() < log_.configuration().voters()) {
    disagree_since_ = disagree_since_.value_or(now.instant);
    if (now.instant < *disagree_since_ + wait_for_agreement) return std::nullopt;
  }
  std::ranges::sort(all, std::greater{});
  // A clock that was never set has no say. One that is merely behind cannot be told from the right
  // one.
  const std::size_t set = std::ranges::count_if(all, was_set);
  return all[std::clamp<std::size_t>(set, 1, majority()) - 1];
}

}  // namespace muster::runtime
