#include "runtime/replication/replica/reconfigurer.hpp"

#include <algorithm>

#include "runtime/model/encoding.hpp"

namespace muster::runtime {
namespace {

/// A server counts as caught up while it lacks no more of the log than this.
constexpr std::uint64_t tolerated_lag_bytes = 4 << 20;
/// Leadership only goes back to a node that has been well for this long, in case it is flapping.
constexpr Millis probation{3000};
/// Two nodes whose rosters differ may each want the other to lead, until the older has caught up.
constexpr Millis shortest_lead{250};
/// A leader answers only what is on its own disk, and its heartbeats keep the others from standing.
constexpr Millis longest_sync{1500};

bool among(const std::vector<NodeId>& nodes, NodeId node) {
  return std::ranges::count(nodes, node) > 0;
}

}  // namespace

void Reconfigurer::act(const GroupTarget& target, const ClockError& clock_error, Instant now) {
  if (std::exchange(term_, raft_.term()) != raft_.term()) leads_since_ = now;
  if (!raft_.can_submit() || !raft_.configuration_settled()) return;
  if (const NodeId heir = successor(target, clock_error, now); heir != 0) {
    preferred_fit_since_.reset();
    raft_.transfer_leadership(heir);
  } else if (const auto servers = next_group(target)) {
    raft_.submit(LogEntry::Kind::configuration, encode(*servers));
  }
}

std::optional<std::vector<Server>> Reconfigurer::next_group(const GroupTarget& target) const {
  if (target.voters.empty()) return std::nullopt;
  const Configuration& group = log_.configuration();
  for (const NodeId wanted : target.voters) {
    if (group.find(wanted) != nullptr) continue;
    std::vector<Server> servers = group.servers;
    servers.push_back({wanted, false});
    return servers;
  }
  const bool complete =
      std::ranges::all_of(target.voters, [&](NodeId node) { return group.votes(node); });
  for (std::size_t i = 0; i < group.servers.size(); ++i) {
    const Server& server = group.servers[i];
    const bool wanted = among(target.voters, server.id);
    if (server.id == self_ || (wanted && server.voter)) continue;
    const bool silent = !raft_.in_touch(server.id);
    std::vector<Server> servers = group.servers;
    if (wanted ? caught_up(server.id) : server.voter && (complete || silent)) {
      servers[i].voter = wanted;
    } else if (!wanted && !server.voter &&
               (silent || raft_.match_index(server.id) >= group.index)) {
      // It has heard that it no longer votes, if it can, and so will not stand for election.
      servers.erase(servers.begin() + static_cast<std::ptrdiff_t>(i));
    } else {
      continue;
    }
    if (has_quorum(servers)) return servers;
  }
  return std::nullopt;
}

/// A leader never demotes itself: it hands over, and its successor does that.
NodeId Reconfigurer::successor(const GroupTarget& target, const ClockError& clock_error,
                               Instant now) {
  const auto fit = [&](NodeId node) {
    return node != self_ && log_.configuration().votes(node) && caught_up(node) &&
           !among(target.draining, node);
  };
  // With a margin, so that a clock on the edge does not send the shard to and fro.
  const auto punctual = [&](NodeId node) {
    return fit(node) && abs(clock_error(node)) <= clock_tolerance / 2;
  };
  if (disk_stalls(now)) {
    for (const Server& server : log_.configuration().servers) {
      if (fit(server.id) && raft_.match_index(server.id) > log_.durable()) return server.id;
    }
  }
  const bool unwanted = !target.voters.empty() && !among(target.voters, self_);
  const bool may_leave = now >= leads_since_ + shortest_lead;
  const bool must_leave = among(target.draining, self_) || (unwanted && may_leave);
  if (must_leave || (may_leave && abs(clock_error(self_)) > clock_tolerance)) {
    auto heir = std::ranges::find_if(target.voters, punctual);
    if (heir == target.voters.end() && must_leave) heir = std::ranges::find_if(target.voters, fit);
    return heir != target.voters.end() ? *heir : 0;
  }
  if (target.voters.empty() || !punctual(target.voters.front())) {
    preferred_fit_since_.reset();
    return 0;
  }
  preferred_fit_since_ = preferred_fit_since_.value_or(now);
  return now >= *preferred_fit_since_ + probation ? target.voters.front() : 0;
}

bool Reconfigurer::disk_stalls(Instant now) {
  const bool moved = std::exchange(durable_, log_.durable()) != log_.durable();
  // The wait counts from when it is first seen, since an idle leader may not have looked for long.
  const bool waits = durable_ != log_.head().last;
  if (!std::exchange(waits_for_disk_, waits) || moved) disk_well_at_ = now;
  return waits && now > disk_well_at_ + longest_sync;
}

bool Reconfigurer::caught_up(NodeId server) const {
  const LogIndex match = raft_.match_index(server);
  return raft_.in_touch(server) && match >= log_.configuration().index &&
         match + 1 >= log_.start_of_tail(tolerated_lag_bytes);
}

bool Reconfigurer::has_quorum(const std::vector<Server>& servers) const {
  const auto present = std::ranges::count_if(servers, [&](const Server& server) {
    return server.voter && (server.id == self_ || raft_.in_touch(server.id));
  });
  return 2 * present > std::ranges::count(servers, true, &Server::voter);
}

}  // namespace muster::runtime
