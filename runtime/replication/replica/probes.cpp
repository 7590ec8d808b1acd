#include "runtime/replication/replica/probes.hpp"

namespace muster::runtime {
namespace {

constexpr Millis probe_interval{1000};
/// For a server that has yet to answer, so that a disk that has gone back is found before an
/// election.
constexpr Millis probe_retry{100};

}  // namespace

std::vector<std::pair<NodeId, Probe>> Probes::take_due(FeatureLevel level, Instant now) {
  const Configuration& group = log_.configuration();
  if (level < Probe::needs_level || group.servers.size() <= 1 || group.find(self_) == nullptr) {
    due_at_.reset();
    return {};
  }
  if (due_at_ > now) return {};
  const bool all = now >= all_due_at_;
  if (all) all_due_at_ = now + probe_interval;
  due_at_ = all_due_at_;
  std::vector<std::pair<NodeId, Probe>> probes;
  for (const Server& server : group.servers) {
    if (server.id == self_) continue;
    const bool unread = !timekeeper_.has_read(server.id, now);
    if (unread) keep_earliest(due_at_, now + probe_retry);
    if (all || unread)
      probes.emplace_back(server.id, Probe{now.time_since_epoch(), rollback_.seen(server.id)});
  }
  return probes;
}

ProbeReply Probes::answer(NodeId from, const Probe& probe, const Header& applied, Term leads_in,
                          Now now) const {
  return {.asked = probe.asked,
          .seen = rollback_.seen(from),
          .own = rollback_.marks().own,
          .wall = now.wall,
          .elapsed = timekeeper_.elapsed(now.instant),
          .leads_in = leads_in,
          .tenures = leads_in != 0 ? *applied.tenures : std::vector<Tenure>{}};
}

void Probes::receive(NodeId from, const ProbeReply& reply, Instant now) {
  rollback_.saw(from, reply.own);
  timekeeper_.heard(from, reply, now);
}

}  // namespace muster::runtime
