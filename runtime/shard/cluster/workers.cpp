#include "runtime/shard/cluster/workers.hpp"

#include <algorithm>

#include "runtime/model/text.hpp"
#include "runtime/model/weight.hpp"

namespace muster::runtime {
namespace {

/// All workers together check in no more than 500 times a second.
constexpr Millis period_per_worker{2};
/// One that has missed this many check-ins is forgotten.
constexpr int periods_of_silence = 7;

std::string as_in_histories(std::string_view name) {
  return std::string{clip(name, limits::worker_bytes)};
}

/// Never zero, and fit for a cursor.
std::uint64_t hash_of_worker(std::string_view name) { return stable_hash(name) >> 1 | 1; }

/// No client can give this one. It follows from the queues too, which a token must cover, so that
/// none can speak for another application's worker.
std::uint64_t default_instance(const WorkerReport& worker) {
  std::string identity = encode(worker.name);
  for (const auto* names : {&worker.queues, &worker.topics}) {
    for (const std::string& name : *names) encode_to(identity, name);
  }
  return stable_hash(identity) | std::uint64_t{1} << 63;
}

IndexKey listing_of_worker(const std::string& name, std::uint64_t instance) {
  return {0, hash_of_worker(name), instance};
}

}  // namespace

Reply apply(Turn& turn, CheckIn&& check_in) {
  State& state = turn.state;
  WorkerReport& worker = check_in.worker;
  worker.name = as_in_histories(worker.name);
  const std::uint64_t instance =
      check_in.instance != 0 ? check_in.instance : default_instance(worker);
  WallTime since = turn.now.wall;
  if (const WorkerRow* known = state.workers.find(instance)) {
    if (known->worker.name != worker.name)
      return Error{ErrorCode::conflict, "a worker of another name has this INSTANCE"};
    worker.draining |= known->worker.draining;
    since = known->since;
    forget_worker(state, instance);
  }
  const std::uint64_t others = *state.header.workers;
  const WorkerOrders orders{
      worker.draining,
      std::max(check_in_period, period_per_worker * static_cast<std::int64_t>(others))};
  if (check_in.leaving) return orders;
  if (others >= limits::workers) {
    return Error{ErrorCode::too_big,
                 "the cluster already knows " + std::to_string(limits::workers) + " workers"};
  }
  const ActiveTime deadline = turn.now.active + periods_of_silence * orders.next;
  ++state.header.workers.edit();
  state.timers.insert(timer_key(Timer::worker, deadline, instance));
  state.workers_by_name.insert(listing_of_worker(worker.name, instance));
  state.workers.insert(instance,
                       {std::move(worker), check_in.router, since, turn.now.active, deadline});
  return orders;
}

Reply apply(Turn& turn, DrainWorker&& drain) {
  State& state = turn.state;
  const std::string name = as_in_histories(drain.name);
  Count found;
  for (const IndexKey& key : state.workers_by_name.read(0, hash_of_worker(name), limits::workers)) {
    if (key.order != hash_of_worker(name)) break;
    WorkerReport& worker = state.workers.edit_at(key.item).worker;
    if (worker.name != name) continue;
    worker.draining = true;
    ++found.jobs;
  }
  return found;
}

void forget_worker(State& state, std::uint64_t instance) {
  const WorkerRow& row = state.workers.at(instance);
  charge(state, weight(row.worker));
  state.timers.erase(timer_key(Timer::worker, row.deadline, instance));
  state.workers_by_name.erase(listing_of_worker(row.worker.name, instance));
  state.workers.erase(instance);
  --state.header.workers.edit();
}

WorkerPage scan_workers(State& state, const LogTime& now, const ScanWorkers& scan) {
  WorkerPage page;
  std::size_t bytes = 0;
  std::uint64_t last = 0;
  for (const IndexKey& key : state.workers_by_name.read(0, scan.cursor, *state.header.workers)) {
    // The cursor cannot point between two workers of one name.
    if (std::exchange(last, key.order) != key.order && bytes >= limits::budget_bytes) {
      page.cursor = key.order;
      break;
    }
    const WorkerRow& row = state.workers.at(key.item);
    bytes += weight(row.worker);
    const auto silent = std::chrono::floor<Millis>(now.active - row.seen);
    page.workers.push_back({row.worker, row.since, std::max(Millis{0}, silent), row.router});
  }
  return page;
}

}  // namespace muster::runtime
