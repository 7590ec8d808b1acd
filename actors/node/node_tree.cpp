#include "actors/node/node_tree.hpp"

#include <tuple>

#include "actors/node/children.hpp"
#include "actors/node/tree_view.hpp"
#include "actors/system.hpp"

namespace muster::actors {
namespace {

using supervisors::ChildSpec;
using supervisors::supervisor;
using supervisors::SupervisorSettings;

/// Well above one kill a second, and reached at once by a child that cannot stay up.
constexpr SupervisorSettings budget{.intensity = 30, .period = std::chrono::seconds{10}};

/// A vital supervisor that is killed is restarted. One that gives up exits cleanly, and ends its
/// parent too. Were it restarted, that would see one exit for every 30, and never give up.
constexpr supervisors::ChildSettings vital{.restart = supervisors::Restart::transient,
                                           .significant = true};
constexpr SupervisorSettings above_vital{
    .intensity = budget.intensity,
    .period = budget.period,
    .auto_shutdown = supervisors::AutoShutdown::any_significant};

/// A queue's actor belongs to one life of its replica.
ChildSpec shard(NodeContext& context, runtime::ShardId id) {
  return supervisor("shard-" + std::to_string(id),
                    rest_for_one({replica_child(context, id),
                                  supervisor("queues", dynamic(queue_child(context, id), budget))},
                                 budget),
                    vital);
}

/// Writes die with the storage actor, so the replicas that wait for them restart with it.
ChildSpec store(NodeContext& context) {
  std::vector<ChildSpec> shards;
  for (runtime::ShardId id = 0; id < context.identity.shards; ++id)
    shards.push_back(shard(context, id));
  return supervisor("store",
                    rest_for_one({storage_child(context),
                                  supervisor("shards", one_for_one(shards, above_vital), vital)},
                                 above_vital),
                    vital);
}

/// Users' own actors. One that cannot start must not fail a node that is being rebuilt.
ChildSpec services_branch(const KeptChildren& services) {
  ChildSpec branch = services.supervisor({.ready_at_once = true}, vital);
  branch.system = &users_system();
  return branch;
}

}  // namespace

supervisors::SupervisorSpec node_tree(NodeContext& context,
                                      std::function<Descriptor()> open_cluster_port,
                                      const KeptChildren& gateways, const KeptChildren& pools,
                                      const KeptChildren* services) {
  SupervisorSettings together = budget;
  together.stop_together = true;
  // They stop from the bottom up: pools drain while all that they need still runs, and the cluster
  // actor hands leaderships over once no client is left.
  std::vector<ChildSpec> children;
  if (context.storage) children.push_back(store(context));
  if (open_cluster_port) children.push_back(cluster_child(context, std::move(open_cluster_port)));
  children.push_back(router_child(context));
  children.push_back(gateways.supervisor(budget, vital));
  if (services != nullptr) children.push_back(services_branch(*services));
  children.push_back(pools.supervisor(together, {}));

  // The guardian is there to restart a node that is killed.
  return one_for_one(
      {supervisor(node_child_id, one_for_one(std::move(children), above_vital), vital)},
      above_vital);
}

void KeptChildren::add(const supervisors::Registry& registry, const ChildSpec& spec) {
  const bool is_kept = spec.settings.restart != supervisors::Restart::temporary;
  {
    const std::lock_guard lock{mutex_};
    // A temporary child is known only to its supervisor.
    const bool runs = !spec.id.empty() &&
                      is_running(registry, parent_ + '/' + supervisors::path_segment(spec.id));
    if (runs || std::ranges::count(specs_, spec.id, &ChildSpec::id) > 0 ||
        leaving_.contains(spec.id)) {
      throw std::runtime_error{"'" + spec.id + "' is already among the node's " + parent_};
    }
    if (is_kept) specs_.push_back(spec);
  }
  const auto started = find_branch(registry, parent_).start_child(spec);
  if (started) return;
  // A supervisor that is being rebuilt finds the spec by itself.
  using enum supervisors::Refusal;
  const auto refusal = started.failure().refusal;
  if (is_kept &&
      (refusal == already_started || refusal == already_present || refusal == supervisor_down)) {
    return;
  }
  const std::lock_guard lock{mutex_};
  std::erase_if(specs_, [&](const ChildSpec& kept) { return kept.id == spec.id; });
  throw std::runtime_error{view_failure(started.failure()).message()};
}

bool KeptChildren::remove(const supervisors::Registry& registry, const std::string& id) {
  std::unique_lock lock{mutex_};
  if (!leaving_.insert(id).second) return false;
  const bool was_kept =
      std::erase_if(specs_, [&](const ChildSpec& kept) { return kept.id == id; }) > 0;
  lock.unlock();
  const supervisors::Supervisor parent = find_branch(registry, parent_);
  const bool stopped{parent.terminate_child(id)};
  if (stopped) std::ignore = parent.delete_child(id);
  lock.lock();
  leaving_.erase(id);
  return was_kept || stopped;
}

ChildSpec KeptChildren::supervisor(const SupervisorSettings& settings,
                                   const supervisors::ChildSettings& as_child) const {
  return supervisors::supervisor(
      parent_,
      [this, settings](const supervisors::ChildContext&) {
        const std::lock_guard lock{mutex_};
        return one_for_one(specs_, settings);
      },
      as_child);
}

}  // namespace muster::actors
