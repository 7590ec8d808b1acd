#include "gateways/server/census_workers.hpp"

#include <algorithm>
#include <map>

#include "runtime/model/glob.hpp"

namespace muster::gateway {
namespace {

/// In one reading, each of a glob on a queue whose name starts as the glob does.
constexpr std::size_t most_glob_tries = 2'000'000;

/// Workers of the same queues.
struct Fleet {
  std::uint64_t workers = 0;
  std::uint64_t slots = 0;
  std::uint32_t idle_here = 0;
  std::uint32_t idle_on_worker_nodes = 0;
};

/// For each queue that is meant, whether only a glob names it.
std::map<CountedQueue*, bool> queues_meant(Reading& reading, const std::vector<std::string>& names,
                                           bool match, std::size_t& tries_left) {
  const auto first_from = [&reading](const std::string& name) {
    return std::ranges::lower_bound(reading.queues, name, {}, &CountedQueue::name);
  };
  const auto end = reading.queues.end();
  std::map<CountedQueue*, bool> meant;
  for (const std::string& name : names) {
    if (!match || !runtime::is_glob(name)) {
      if (const auto queue = first_from(name); queue != end && queue->name == name)
        meant[&*queue] = false;
      continue;
    }
    const std::string stem = name.substr(0, name.find_first_of("*?[\\"));
    for (auto queue = first_from(stem);
         tries_left > 0 && queue != end && queue->name.starts_with(stem); ++queue, --tries_left) {
      if (runtime::matches_glob(name, queue->name)) meant.try_emplace(&*queue, true);
    }
  }
  return meant;
}

}  // namespace

void count_workers(Reading& reading, const std::vector<runtime::WorkerInfo>& workers,
                   const actors::ClusterStatus& cluster, const std::string& self) {
  std::map<std::pair<std::vector<std::string>, bool>, Fleet> fleets;
  const bool leads = !cluster.shards.empty() &&
                     runtime::node_name(cluster.shards.front().leader.value_or(0)) == self;
  for (const auto& [worker, since, silent, router] : workers) {
    if (worker.draining) continue;
    Fleet& fleet = fleets[{worker.queues, worker.match}];
    ++fleet.workers;
    fleet.slots += worker.slots;
    const std::uint32_t idle = worker.slots - std::min(worker.slots, worker.running);
    if (runtime::node_name(router) == self) {
      fleet.idle_here += idle;
    } else if (leads && std::ranges::count(cluster.members, router,
                                           &actors::ClusterStatus::Member::id) == 0) {
      fleet.idle_on_worker_nodes += idle;
    }
  }
  std::size_t tries_left = most_glob_tries;
  for (const auto& [names, fleet] : fleets) {
    for (const auto& [queue, by_glob] :
         queues_meant(reading, names.first, names.second, tries_left)) {
      queue->workers += fleet.workers;
      queue->slots += fleet.slots;
      queue->blocked += fleet.idle_on_worker_nodes + (by_glob ? fleet.idle_here : 0);
    }
  }
}

}  // namespace muster::gateway
