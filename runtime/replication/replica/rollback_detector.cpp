#include "runtime/replication/replica/rollback_detector.hpp"

#include <algorithm>

namespace muster::runtime {
namespace {

/// Whether a log with these tenures cannot hold the marked entry, now or later.
bool rules_out(const std::vector<Tenure>& tenures, const Mark& mark) {
  const auto found = std::ranges::lower_bound(tenures, mark.tenure.term, {}, &Tenure::term);
  if (mark.index == 0 || found == tenures.end()) return false;
  if (*found == mark.tenure)
    return found + 1 != tenures.end() && found[1].first_index <= mark.index;
  const bool may_be_forgotten = found == tenures.begin() && tenures.size() == kept_tenures &&
                                found->term > mark.tenure.term && found->first_index > mark.index;
  return !may_be_forgotten;
}

auto* find_peer(auto& marks, NodeId id) {
  const auto peer = std::ranges::find(marks.peers, id, &Marks::Peer::id);
  return peer != marks.peers.end() ? &*peer : nullptr;
}

}  // namespace

Diverged::Diverged(ShardId shard)
    : StorageFault{"the cluster has gone on without answered changes to shard " +
                   std::to_string(shard) +
                   " that this node holds: another member was started on an older copy of its data "
                   "folder. This folder is kept as it is. To get its jobs back, see \"When a disk "
                   "has gone back\" in docs/backup.md"} {}

RolledBack::RolledBack(ShardId shard, LogIndex had, LogIndex has)
    : Damage{"the data folder is an older copy of itself: it has held shard " +
             std::to_string(shard) + " up to entry " + std::to_string(had) +
             ", and now ends at entry " + std::to_string(has)} {}

void Marks::require_fit(ShardId shard, const LogHead& log) const {
  if (diverged) throw Diverged{shard};
  // An empty log is that of a shard that has moved away.
  if (log.last > 0 && log.last < own.index) throw RolledBack{shard, own.index, log.last};
}

RollbackDetector::RollbackDetector(NodeId self, ShardId shard, const Log& log, Marks kept)
    : shard_(shard), log_(log), marks_{self}, began_empty_(log.head().last == 0) {
  if (kept.self == self && !began_empty_) marks_ = std::move(kept);
}

void RollbackDetector::start_empty() {
  marks_ = {marks_.self};
  began_empty_ = true;
}

Mark RollbackDetector::seen(NodeId peer) const {
  const auto* known = find_peer(marks_, peer);
  return known != nullptr ? known->mark : Mark{};
}

void RollbackDetector::saw(NodeId peer, const Mark& mark) {
  auto* known = find_peer(marks_, peer);
  if (mark.index <= (known != nullptr ? known->mark.index : 0) || !log_.configuration().votes(peer))
    return;
  (known != nullptr ? *known : marks_.peers.emplace_back()) = {peer, mark};
  changed_ = true;
}

bool RollbackDetector::update(const Header& applied, const Raft& raft) {
  const Configuration& group = log_.configuration();
  // Before its term is synced, a crash could put this replica under a leader that was deposed.
  if (group.servers.size() <= 1 || applied.tenures->empty() || !log_.promises_durable())
    return false;
  const Tenure& tenure = applied.tenures->back();
  if (tenure.term == applied.applied_term && applied.applied_index > marks_.own.index) {
    marks_.own = {tenure, applied.applied_index};
    changed_ = true;
  }
  changed_ |= std::erase_if(marks_.peers, [&](auto& peer) { return !group.votes(peer.id); }) > 0;
  for (const Server& server : group.servers) {
    if (!raft.leading() || server.id == marks_.self) continue;
    const LogIndex held = std::min(raft.match_index(server.id), marks_.own.index);
    if (held >= marks_.own.tenure.first_index) saw(server.id, {marks_.own.tenure, held});
  }
  return std::exchange(changed_, false);
}

void RollbackDetector::check_seen(const Mark& mark, const Header& applied) {
  // A copy that began empty is being filled, and the mark is of an earlier stay in the group.
  if (mark.index <= log_.head().last || began_empty_) return;
  // It is too late to step aside once the group has gone on under another leader. That would take
  // its majority, just as the peer that has the lost entries stops.
  const bool went_on = applied.applied_term > first_term_ && !applied.tenures->empty() &&
                       applied.tenures->back() != mark.tenure;
  if (went_on || rules_out(*applied.tenures, mark)) return;
  marks_.own = mark;
  throw RolledBack{shard_, mark.index, log_.head().last};
}

void RollbackDetector::check_entries(const Append& append, const Header& applied) {
  const LogIndex committed =
      std::min(std::max(marks_.own.index, applied.applied_index), log_.head().last);
  const Term latest_term = std::max(marks_.own.tenure.term, applied.applied_term);
  const auto differs = [&](LogIndex index, Term term) {
    return index >= log_.head().first ? term != log_.term_at(index) : term > latest_term;
  };
  LogIndex index = append.previous_index;
  if (index <= committed && differs(index, append.previous_term)) diverge();
  for (const SharedEntry& entry : append.entries) {
    if (index++ >= committed) return;
    if (differs(index, entry->term)) diverge();
    if (index >= log_.head().first && log_.at(index)->data != entry->data) diverge();
  }
}

void RollbackDetector::check_tenures(const std::vector<Tenure>& tenures, const Header& applied) {
  const auto is_missing = [&](const Tenure& own) {
    return rules_out(tenures, {own, own.first_index});
  };
  if (rules_out(tenures, marks_.own) || std::ranges::any_of(*applied.tenures, is_missing))
    diverge();
}

void RollbackDetector::diverge() {
  marks_.diverged = true;
  throw Diverged{shard_};
}

}  // namespace muster::runtime
