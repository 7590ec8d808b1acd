#include "actors/node/opening.hpp"

#include <spdlog/spdlog.h>

#include <thread>

#include "actors/cluster/discovery.hpp"
#include "actors/cluster/peer_list.hpp"
#include "actors/node/founding.hpp"
#include "actors/node/repair.hpp"
#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"
#include "runtime/storage/folder/quoted.hpp"
#include "runtime/storage/folder/roster_file.hpp"
#include "runtime/storage/folder/space.hpp"
#include "runtime/storage/memory.hpp"
#include "runtime/storage/recovery/verifying.hpp"

namespace muster::actors {
namespace {

using namespace runtime;

constexpr ShardId default_shards = 4;
constexpr Millis look_for_room_after{250};

Address advertised_by(const ClusterPort* port) {
  return port != nullptr ? port->advertised() : Address{};
}

/// `folder` is null for a node in memory.
Beginning begin(const NodeOptions& options, ClusterPort* port, const DataFolder* folder) {
  const NodeId node = draw_entropy();
  if (options.cluster && (options.cluster->worker || !options.cluster->join.empty())) {
    ClusterInfo cluster = discover_cluster(*options.cluster, advertised_by(port));
    return {{node, cluster.member.cluster, cluster.member.shards}, std::move(cluster.roster)};
  }
  const ShardId shards = options.shards.value_or(options.data ? default_shards : 1);
  if (shards == 0 || shards > limits::shards) {
    throw std::runtime_error{"the number of shards must be from 1 to " +
                             std::to_string(limits::shards)};
  }
  if (port != nullptr && options.cluster && !options.cluster->peers.empty()) {
    return meet_peers(*options.cluster, options.on_waiting, *port, folder, shards);
  }
  if (options.cluster) spdlog::info("founding a new cluster of {} shards", shards);
  return {{node, draw_entropy(), shards}, {}, founding_writes(node, shards)};
}

/// A member waits for no name: if it finds no entry, it advertises what it would without peers.
void advertise_own_entry(const NodeOptions& options, ClusterPort* port, const Roster& roster,
                         NodeId self) {
  if (port == nullptr || !options.cluster || !options.cluster->advertise.host.empty()) return;
  if (auto entry = find_own_entry(options.cluster->peers, port->bound(), roster, self))
    port->advertise(std::move(*entry));
}

std::unique_ptr<NodeContext> open_in_memory(const NodeOptions& options, ClusterPort* port) {
  const Beginning beginning = begin(options, port, nullptr);
  auto context = std::make_unique<NodeContext>(beginning.identity, std::nullopt);
  context->membership.adopt(beginning.roster);
  context->worker = options.cluster && options.cluster->worker;
  if (context->worker) return context;
  context->storage = std::make_unique<MemoryStorage>(beginning.identity.shards);
  context->storage->logs().write(beginning.first_writes);
  return context;
}

std::unique_ptr<NodeContext> open_folder(const NodeOptions& options, ClusterPort* port,
                                         const DataFolder& folder) {
  if (is_low_on_space(folder.path()) && spend_reserve(folder.path()))
    spdlog::warn("the disk is nearly full: using the reserve");
  require_room_to_start(folder.path());
  drop_damaged_roster(folder);
  if (const auto identity = folder.identity()) {
    advertise_own_entry(options, port, read_roster(folder.roster_file()), identity->node);
  } else {
    const Beginning beginning = begin(options, port, &folder);
    // The roster goes first: a folder with an identity must know whom to dial.
    std::filesystem::remove(folder.roster_file());
    Membership{beginning.identity, folder.roster_file()}.adopt(beginning.roster);
    folder.initialise(beginning.identity, beginning.first_writes);
  }
  end_candidacy(folder);
  auto context = std::make_unique<NodeContext>(folder.identity().value(), folder.roster_file());
  const Roster roster = context->membership.roster();
  if (roster.has_removed(context->identity.node)) {
    throw std::runtime_error{
        "this node has been removed from its cluster. To join again, move its data folder away and "
        "use --join"};
  }
  if (const FeatureLevel supports = options.cluster ? options.cluster->max_level : newest_level;
      roster.level > supports) {
    throw std::runtime_error{beyond_support(roster.level, supports)};
  }
  if (!options.cluster && roster.members.size() > 1) {
    throw std::runtime_error{
        "this data folder belongs to a cluster, so its node needs a cluster port"};
  }
  if (options.cluster && !options.cluster->join.empty() && roster.members.size() == 1 &&
      roster.find(context->identity.node) != nullptr) {
    spdlog::warn(
        "not joining: this data folder holds a cluster of its own. To join another, start on an "
        "empty one");
  }
  // It would vote as if it had lost nothing, and could have the others drop answered jobs.
  if (roster.members.size() > 1 && folder.may_lack_its_end()) {
    throw Damage{"the log in " + quoted(folder.path()) +
                 " may be damaged at its end, so its node cannot go on as a member"};
  }
  if (DataFolder::is_suspect(folder.path())) {
    spdlog::warn("damage was met in the data folder, so all of it is verified first");
    verify_folder(folder, [](std::uint64_t) {});
    folder.clear_suspicion();
  }
  context->storage = folder.open();
  if (options.cluster) {
    const MarkFile& marks = context->marks.emplace(folder.path(), context->identity.node);
    for (ShardId shard = 0; shard < context->identity.shards; ++shard)
      marks.read(shard).require_fit(shard, context->storage->logs().head(shard));
  }
  return context;
}

/// Gets over a full disk and over damage, where that can be done.
std::unique_ptr<NodeContext> open_on_disk(const NodeOptions& options, ClusterPort* port,
                                          const std::filesystem::path& path) {
  auto folder = std::make_unique<DataFolder>(path);
  for (bool repaired = false, waiting = false;;) {
    try {
      auto context = open_folder(options, port, *folder);
      context->folder = std::move(folder);
      return context;
    } catch (const Damage& damage) {
      if (std::exchange(repaired, true)) throw;
      if (!legible_identity(*folder)) advertise_own_entry(options, port, {}, 0);
      repair_folder(*folder, damage, options, advertised_by(port));
    } catch (const DiskFull& full) {
      if (spend_reserve(path)) continue;  // A quota does not show in the free space.
      if (!options.restart_process) throw;
      if (!std::exchange(waiting, true))
        spdlog::error("waiting for space: {}", printable(full.what(), 2000));
      std::this_thread::sleep_for(look_for_room_after);
    }
  }
}

/// Its own enrolment would raise the level a moment later, but by then the first entries would have
/// counted its outage by the old rules.
bool is_only_member(const NodeContext& context) {
  const Roster roster = context.membership.roster();
  if (roster.members.empty()) return context.identity.recovered;
  return roster.members.size() == 1 && roster.find(context.identity.node) != nullptr;
}

}  // namespace

std::unique_ptr<NodeContext> open_context(const NodeOptions& options, ClusterPort* port) {
  auto context =
      options.data ? open_on_disk(options, port, *options.data) : open_in_memory(options, port);
  if (options.shards && options.shards != context->identity.shards) {
    spdlog::warn("the cluster keeps the {} shards that it was founded with",
                 context->identity.shards);
  }
  context->clock = options.clock;
  context->advertised = advertised_by(port);
  if (options.cluster) {
    context->seeds =
        options.cluster->peers.empty() ? options.cluster->join : options.cluster->peers;
    context->certificate = options.cluster->certificate;
    context->election_timeout = options.cluster->election_timeout;
    context->membership.support_at_most(options.cluster->max_level);
  }
  if (!options.cluster || is_only_member(*context)) context->membership.stand_alone();
  return context;
}

}  // namespace muster::actors
