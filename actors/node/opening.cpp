#include "actors/node/opening.hpp"

#include <spdlog/spdlog.h>

#include <thread>

#include "actors/cluster/discovery.hpp"
#include "actors/node/repair.hpp"
#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"
#include "runtime/storage/folder/quoted.hpp"
#include "runtime/storage/folder/space.hpp"
#include "runtime/storage/memory.hpp"
#include "runtime/storage/recovery/verifying.hpp"

namespace muster::actors {
namespace {

using namespace runtime;

constexpr ShardId default_shards = 4;
constexpr Millis look_for_room_after{250};

/// Who a new node is, and what it starts with.
struct Beginning {
  Identity identity;
  Roster roster;
  std::vector<LogWrite> first_writes;
};

Beginning begin(const NodeOptions& options, const Address& advertised) {
  const NodeId node = draw_entropy();
  if (options.cluster && (options.cluster->worker || !options.cluster->join.empty())) {
    ClusterInfo cluster = discover_cluster(*options.cluster, advertised);
    return {{node, cluster.member.cluster, cluster.member.shards}, std::move(cluster.roster)};
  }
  const ShardId shards = options.shards.value_or(options.data ? default_shards : 1);
  if (shards == 0 || shards > limits::shards) {
    throw std::runtime_error{"the number of shards must be from 1 to " +
                             std::to_string(limits::shards)};
  }
  if (options.cluster) spdlog::info("founding a new cluster of {} shards", shards);
  return {{node, draw_entropy(), shards}, {}, founding_writes(node, shards)};
}

std::unique_ptr<NodeContext> open_in_memory(const NodeOptions& options, const Address& advertised) {
  const Beginning beginning = begin(options, advertised);
  auto context = std::make_unique<NodeContext>(beginning.identity, std::nullopt);
  context->membership.adopt(beginning.roster);
  context->worker = options.cluster && options.cluster->worker;
  if (context->worker) return context;
  context->storage = std::make_unique<MemoryStorage>(beginning.identity.shards);
  context->storage->logs().write(beginning.first_writes);
  return context;
}

std::unique_ptr<NodeContext> open_folder(const NodeOptions& options, const Address& advertised,
                                         const DataFolder& folder) {
  if (is_low_on_space(folder.path()) && spend_reserve(folder.path()))
    spdlog::warn("the disk is nearly full: using the reserve");
  require_room_to_start(folder.path());
  drop_damaged_roster(folder);
  if (!folder.identity()) {
    const Beginning beginning = begin(options, advertised);
    // The roster goes first: a folder with an identity must know whom to dial.
    std::filesystem::remove(folder.roster_file());
    Membership{beginning.identity, folder.roster_file()}.adopt(beginning.roster);
    folder.initialise(beginning.identity, beginning.first_writes);
  }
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
std::unique_ptr<NodeContext> open_on_disk(const NodeOptions& options, const Address& advertised,
                                          const std::filesystem::path& path) {
  auto folder = std::make_unique<DataFolder>(path);
  for (bool repaired = false, waiting = false;;) {
    try {
      auto context = open_folder(options, advertised, *folder);
      context->folder = std::move(folder);
      return context;
    } catch (const Damage& damage) {
      if (std::exchange(repaired, true)) throw;
      repair_folder(*folder, damage, options, advertised);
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

Descriptor listen_or_throw(const Address& address) {
  auto socket = listen_on(address);
  if (socket) return std::move(*socket);
  throw std::runtime_error{"cannot open the cluster port " + printable(to_string(address)) + ": " +
                           socket.error().message};
}

}  // namespace

std::unique_ptr<NodeContext> open_context(const NodeOptions& options, const Address& advertised) {
  auto context = options.data ? open_on_disk(options, advertised, *options.data)
                              : open_in_memory(options, advertised);
  if (options.shards && options.shards != context->identity.shards) {
    spdlog::warn("the cluster keeps the {} shards that it was founded with",
                 context->identity.shards);
  }
  context->clock = options.clock;
  context->advertised = advertised;
  if (options.cluster) {
    context->seeds = options.cluster->join;
    context->certificate = options.cluster->certificate;
    context->election_timeout = options.cluster->election_timeout;
    context->membership.support_at_most(options.cluster->max_level);
  }
  if (!options.cluster || is_only_member(*context)) context->membership.stand_alone();
  return context;
}

ClusterPort::ClusterPort(const ClusterOptions& options) {
  if (options.worker) return;
  bound_ = {options.bind, options.port.value_or(default_cluster_port)};
  if (options.port) {
    first_ = listen_or_throw(bound_);
  } else if (auto usual = listen_on(bound_)) {
    first_ = std::move(*usual);
  } else {
    first_ = listen_or_throw({bound_.host, 0});
    spdlog::warn("port {} is in use, so the cluster port is {}", bound_.port,
                 bound_address(first_).port);
  }
  bound_.port = bound_address(first_).port;
  const Address& wanted = options.advertise;
  advertised_ = {wanted.host.empty() ? reachable_name(bound_.host) : wanted.host,
                 wanted.port == 0 ? bound_.port : wanted.port};
}

Descriptor ClusterPort::open() {
  if (first_ || bound_.port == 0) return std::move(first_);
  return listen_or_throw(bound_);
}

}  // namespace muster::actors
