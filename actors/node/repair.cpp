#include "actors/node/repair.hpp"

#include <spdlog/spdlog.h>

#include <thread>

#include "actors/cluster/discovery.hpp"
#include "actors/entropy.hpp"
#include "runtime/storage/folder/durable_file.hpp"
#include "runtime/storage/folder/quoted.hpp"
#include "runtime/storage/folder/roster_file.hpp"

namespace muster::actors {
namespace {

using namespace runtime;

constexpr Millis ask_again_after{200};

const Member* find_self(const Roster& roster, const std::optional<Identity>& identity,
                        const Address& own) {
  if (identity) return roster.find(identity->node);
  const auto at_own = [&](const Member& member) {
    return member.contact.address == own && !member.leaving;
  };
  const auto member = std::ranges::find_if(roster.members, at_own);
  return member != roster.members.end() ? &*member : nullptr;
}

/// Why the cluster cannot do without this node's files now, if it cannot.
std::optional<std::string> obstacle_to_repair(const ClusterInfo& cluster, const Member* self) {
  const Roster& roster = cluster.roster;
  if (self != nullptr && self->leaving) return "this node is being removed";
  // Until it has gone, some shard may count on it, and not yet on its successor.
  if (std::ranges::any_of(roster.members, &Member::leaving))
    return "another member is being removed or replaced";
  for (std::size_t shard = 0; shard < roster.placement.size(); ++shard) {
    const std::vector<NodeId>& voters = roster.placement[shard];
    if (self == nullptr || std::ranges::count(voters, self->id) == 0) continue;
    const auto others_up = std::ranges::count_if(
        voters, [&](NodeId node) { return node != self->id && cluster.is_up(node); });
    if (2 * others_up <= std::ssize(voters))
      return "shard " + std::to_string(shard) + " has no majority without this node";
  }
  return std::nullopt;
}

/// Waits for a cluster that can take this node back. Throws the reason why there is none.
ClusterInfo find_own_cluster(const DataFolder& folder, ClusterOptions options, const Address& own) {
  const std::optional<Identity> identity = legible_identity(folder);
  const Roster known = read_roster(folder.roster_file());
  for (const Member& member : known.members) {
    if (&member != find_self(known, identity, own)) options.join.push_back(member.contact.address);
  }
  for (const Address& peer : options.peers) {
    if (peer != own && std::ranges::count(options.join, peer) == 0) options.join.push_back(peer);
  }
  if (known.members.size() == 1 || options.join.empty())
    throw std::runtime_error{
        "it knows of no other member. If there is one, name it with --join; if not, see \"When a "
        "folder is damaged\" in docs/backup.md"};

  const Instant deadline = Clock{}.now() + options.join_within;
  for (std::string logged;; std::this_thread::sleep_for(ask_again_after)) {
    options.join_within = std::chrono::ceil<Millis>(deadline - Clock{}.now());
    ClusterInfo cluster = discover_cluster(options, own);
    const Member* self = find_self(cluster.roster, identity, own);
    if (identity ? identity->cluster != cluster.member.cluster : self == nullptr)
      throw std::runtime_error{"the node that answered is of another cluster"};
    if (identity && cluster.roster.has_removed(identity->node))
      throw std::runtime_error{"this node has been removed"};
    const auto obstacle = obstacle_to_repair(cluster, self);
    if (!obstacle) return cluster;
    if (Clock{}.now() >= deadline) throw std::runtime_error{*obstacle};
    if (std::exchange(logged, *obstacle) != *obstacle)
      spdlog::warn("waiting to repair the data folder: {}", *obstacle);
  }
}

}  // namespace

std::optional<Identity> legible_identity(const DataFolder& folder) try {
  return folder.identity();
} catch (const Damage&) {
  return std::nullopt;
}

void repair_folder(const DataFolder& folder, const Damage& damage, const NodeOptions& options,
                   const Address& advertised) {
  const std::string what = printable(damage.what(), 2000);
  if (!options.cluster) throw damage;
  spdlog::error("{}", what);
  const auto unrepaired = [&](const std::runtime_error& why) {
    return std::runtime_error{what + ". It cannot be repaired from a cluster: " + why.what()};
  };
  std::filesystem::path aside;
  ClusterInfo cluster;
  try {
    aside = folder.place_for_damaged_files();
    cluster = find_own_cluster(folder, *options.cluster, advertised);
  } catch (const std::runtime_error& why) {
    throw unrepaired(why);
  }
  const Identity identity{draw_entropy(), cluster.member.cluster, cluster.member.shards};
  folder.start_afresh(identity, cluster.roster, aside);
  spdlog::warn(
      "repairing from the cluster: this node rejoins as {}. Its damaged files are in {}, which can "
      "be deleted once it votes again",
      short_node_name(identity.node), quoted(aside));
}

void drop_damaged_roster(const DataFolder& folder) try {
  read_roster(folder.roster_file());
} catch (const Damage& damage) {
  spdlog::warn("{}; it is only a copy, and is replaced", damage.what());
  rename_durably(folder.roster_file(), folder.roster_file().string() + ".damaged");
}

}  // namespace muster::actors
