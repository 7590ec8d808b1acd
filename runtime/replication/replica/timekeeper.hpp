#pragma once

// No single wall clock is believed. The replicas of a shard read each other's clocks once a second,
// and each learns from the leader how far the shard's elapsed time has come. So:
//
// - A new leader goes on from the elapsed time that it, or any replica that stayed up, has carried
//   forward on its monotonic clock. A failover is no outage.
// - If none stayed up, the outage lasts as long as a majority's wall clocks say.
// - Entries bear the majority's time of day, whatever the leader's own clock says.

#include <boost/container/small_vector.hpp>
#include <map>
#include <optional>

#include "runtime/replication/actions.hpp"
#include "runtime/replication/replica/log.hpp"

namespace muster::runtime {

/// Two wall clocks agree while they are no further apart than this.
inline constexpr Millis clock_tolerance{10'000};

class Timekeeper {
 public:
  Timekeeper(NodeId self, const Log& log) : self_(self), log_(log) {}

  /// Every member now answers probes. Until this is called, only this node's own clock is used.
  void consult_peers() { consults_ = true; }
  void heard(NodeId server, const ProbeReply& reply, Instant now);
  void lost(NodeId server) { readings_.erase(server); }
  [[nodiscard]] bool has_read(NodeId server, Instant now) const;

  /// Where a new leader's time starts, after an entry of the time `last`. Nothing while it must
  /// wait for more clocks.
  std::optional<LogTime> resume(const LogTime& last, Now now);
  /// Unknown from a start until this replica has led, or has heard from one that knows.
  [[nodiscard]] std::optional<ElapsedTime> elapsed(Instant now) const;
  /// The time of day that the shard goes by.
  [[nodiscard]] WallTime wall(const LogTime& last, Now now) const;
  /// What a server's wall clock reads now. Nothing if it has not been read lately.
  [[nodiscard]] std::optional<WallTime> clock_of(NodeId server, Now now) const;

 private:
  using Clocks = boost::container::small_vector<WallTime, 7>;
  struct Reading {
    Instant asked;
    WallTime wall_at_zero;  // What that clock read when this monotonic one read zero.
  };

  /// Of the voters, this one's first.
  [[nodiscard]] Clocks clocks(Now now) const;
  [[nodiscard]] std::size_t majority() const;
  [[nodiscard]] std::optional<WallTime> agreed(const Clocks& clocks) const;
  std::optional<WallTime> end_of_outage(Now now);

  NodeId self_;
  const Log& log_;
  bool consults_ = false;
  std::map<NodeId, Reading> readings_;
  std::optional<ElapsedTime> elapsed_at_zero_;
  std::optional<Instant> disagree_since_;
};

}  // namespace muster::runtime
