#include "actors/cluster/membership.hpp"

#include <spdlog/spdlog.h>

#include "runtime/storage/folder/roster_file.hpp"

namespace muster::actors {

using namespace runtime;

Membership::Membership(const Identity& identity, std::optional<std::filesystem::path> file)
    : self_(identity.node), shards_(identity.shards), file_(std::move(file)) {
  reports_[self_].replicas.resize(shards_);
  if (file_) roster_ = read_roster(*file_);
  level_ = roster_.level;
  alone_ = roster_.members.size() <= 1;
}

void Membership::announce(const Contact& contact, std::uint32_t voters) {
  const std::lock_guard lock{mutex_};
  announcement_ = {self_, contact, voters, supports_};
}

bool Membership::wait_until_enrolled(Millis limit) const {
  std::unique_lock lock{mutex_};
  return roster_changed_.wait_for(lock, limit, [this] { return enrolled(); });
}

void Membership::adopt(const Roster& roster) {
  const std::lock_guard lock{mutex_};
  const bool is_first = roster_.members.empty() && !roster.members.empty();
  if (roster.version <= roster_.version && !is_first) return;
  if (file_) write_roster(*file_, roster);
  roster_ = roster;
  level_ = std::max(level(), roster.level);
  alone_ = roster.members.size() <= 1;
  ++revision_;
  roster_changed_.notify_all();
}

void Membership::set_replica_status(ShardId shard, ReplicaStatus status) {
  const std::lock_guard lock{mutex_};
  reports_[self_].replicas.at(shard) = std::move(status);
  ++revision_;
}

void Membership::set_clock_error(ShardId shard, Millis error) {
  const std::lock_guard lock{mutex_};
  clock_errors_[shard] = error;
  if (error == Millis{0}) clock_errors_.erase(shard);
  auto& reported = reports_[self_].clock_error;
  if (clock_errors_.empty()) {
    if (reported) spdlog::info("this node's clock agrees with its cluster's again");
    reported = {};
    return;
  }
  if (!reported) {
    spdlog::warn(
        "this node's clock is {} {} its cluster's. It leads no shard while another member can",
        format_roughly(abs(error)), error > Millis{0} ? "ahead of" : "behind");
  }
  reported = clock_errors_.begin()->second;
}

void Membership::begin_draining() {
  const std::lock_guard lock{mutex_};
  reports_[self_].draining = true;
  ++revision_;
}

void Membership::heard(NodeId node, Report report) {
  report.replicas.resize(shards_);
  const std::lock_guard lock{mutex_};
  Report& known = reports_[node];
  if (known.draining != report.draining) ++revision_;
  known = std::move(report);
}

void Membership::lost(NodeId node) {
  const std::lock_guard lock{mutex_};
  reports_.erase(node);
  ++revision_;
}

Roster Membership::roster() const {
  const std::lock_guard lock{mutex_};
  return roster_;
}

Report Membership::report() const {
  const std::lock_guard lock{mutex_};
  Report report = reports_.at(self_);
  report.roster_version = roster_.version;
  return report;
}

GroupTarget Membership::target(ShardId shard) const {
  const std::lock_guard lock{mutex_};
  GroupTarget target{.level = level_};
  if (shard < roster_.placement.size()) target.voters = roster_.placement[shard];
  for (const auto& [node, report] : reports_) {
    if (report.draining) target.draining.push_back(node);
  }
  return target;
}

ClusterStatus Membership::status() const {
  const std::lock_guard lock{mutex_};
  ClusterStatus status{.level = level_};
  for (const Member& member : roster_.members) {
    const auto report = reports_.find(member.id);
    const bool up = report != reports_.end();
    status.members.push_back({member.id, member.contact, up, member.leaving,
                              up && report->second.draining, member.supports,
                              up ? *report->second.clock_error : Millis{0}});
  }
  if (status.members.empty()) status.members.push_back({.id = self_, .up = true});
  for (ShardId shard = 0; shard < shards_; ++shard) {
    ClusterStatus::Shard& shown = status.shards.emplace_back();
    const ReplicaStatus* best = &reports_.at(self_).replicas[shard];
    for (const auto& [node, report] : reports_) {
      if (report.replicas[shard].term > best->term) best = &report.replicas[shard];
    }
    if (const auto led = leadership(shard)) {
      shown.leader = led->leader;
      best = led->status;
    }
    for (const Server& server : best->servers)
      (server.voter ? shown.voters : shown.standbys).push_back(server.id);
  }
  return status;
}

std::optional<Command> Membership::roster_change() const {
  const std::lock_guard lock{mutex_};
  if (announcement_ && !enrolled() && !roster_.has_removed(self_)) return *announcement_;
  if (!reports_.at(self_).replicas.front().leading) return std::nullopt;
  for (const Member& member : roster_.members) {
    if (member.leaving && released(member.id)) return Dismiss{member.id, true};
  }
  return std::nullopt;
}

bool Membership::enrolled() const {
  const Member* own = roster_.find(self_);
  return own != nullptr && announcement_ && own->contact == announcement_->contact &&
         own->supports == announcement_->supports;
}

/// A deposed leader may not know it yet, so the latest term counts.
std::optional<Membership::Leadership> Membership::leadership(ShardId shard) const {
  std::optional<Leadership> latest;
  for (const auto& [node, report] : reports_) {
    const ReplicaStatus& status = report.replicas[shard];
    if (status.leading && (!latest || status.term > latest->status->term)) latest = {node, &status};
  }
  return latest;
}

/// Whether every shard's leader has seen the node go, and has committed a group without it.
bool Membership::released(NodeId node) const {
  for (ShardId shard = 0; shard < shards_; ++shard) {
    const auto led = leadership(shard);
    if (!led || !led->status->settled ||
        std::ranges::count(led->status->servers, node, &Server::id) > 0)
      return false;
    if (led->leader != self_ && reports_.at(led->leader).roster_version < roster_.version)
      return false;
  }
  return true;
}

}  // namespace muster::actors
