#include "runtime/shard/actors/hosts.hpp"

#include <algorithm>

#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"
#include "runtime/shard/dispatch/dispatch.hpp"
#include "runtime/shard/jobs/queues.hpp"

namespace muster::runtime {
namespace {

bool has_expired(const Host& host, ElapsedTime now) { return host.attended + host_life <= now; }

bool is_present(const Host& host, ElapsedTime now) {
  return !host.passed_over && !has_expired(host, now);
}

Host* edit_host(Queue& queue, std::uint64_t keeper) {
  if (find_host(queue, keeper) == nullptr) return nullptr;
  return &*std::ranges::find(queue.hosts.edit(), keeper, &Host::keeper);
}

}  // namespace

const Host* find_host(const Queue& queue, std::uint64_t keeper) {
  const auto host = std::ranges::find(*queue.hosts, keeper, &Host::keeper);
  return host != queue.hosts->end() ? &*host : nullptr;
}

const Host* host_of(const Queue& queue, const std::string& key, ElapsedTime now) {
  const std::uint64_t hash = stable_hash(key);
  const Host* best = nullptr;
  for (const Host& host : *queue.hosts) {
    if (is_present(host, now) &&
        (best == nullptr || host_weight(host.keeper, hash) > host_weight(best->keeper, hash)))
      best = &host;
  }
  return best;
}

Reply apply(Turn& turn, HostActors&& command) {
  const ElapsedTime now = turn.now.elapsed;
  // A part that has not had its copy yet hears of the host again soon.
  const Queue* known = turn.state.find_queue(command.queue);
  if (known == nullptr) return ActorHosts{};
  Queue& queue = charged(turn.state, turn.state.queues.edit_at(known->number));
  std::vector<Host> hosts = *queue.hosts;
  std::erase_if(hosts, [&](const Host& host) {
    return host.keeper == command.keeper || has_expired(host, now);
  });
  if (!command.leaving) {
    if (hosts.size() >= limits::hosts)
      return Error{ErrorCode::too_big,
                   "a queue may have " + std::to_string(limits::hosts) + " hosts"};
    const Host* before = find_host(queue, command.keeper);
    hosts.push_back({command.keeper, command.router,
                     std::string{clip(command.worker, limits::worker_bytes)}, command.max_idle, now,
                     before != nullptr ? before->leased : now});
  }
  ActorHosts present;
  for (const Host& host : hosts) {
    if (is_present(host, now)) present.keepers.push_back(host.keeper);
  }
  queue.hosts = std::move(hosts);
  return present;
}

void reserve_for_host(Turn& turn, const Queue& queue, Job& job) {
  const std::string& key = job.options.scheduling->key;
  if (queue.hosts->size() < 2 || job.status != Status::ready || key.empty() || is_held_back(job) ||
      job.extras->kept) {
    return;
  }
  const ElapsedTime now = turn.now.elapsed;
  charge_comparisons(turn.state, queue.hosts->size());
  const auto is_rival = [&](const Host& host) { return is_present(host, now); };
  if (std::ranges::count_if(*queue.hosts, is_rival) < 2) return;
  const Host& host = *host_of(queue, key, now);
  job.extras.edit().kept = Kept{.keeper = host.keeper,
                                .router = host.router,
                                .reserved = true,
                                .until = now + host_reservation,
                                .by_host = true};
  turn.offers.emplace_back(queue.number, host.keeper);
}

void note_missed_reservation(Queue& queue, const Kept& kept) {
  Host* host = edit_host(queue, kept.keeper);
  if (host != nullptr && host->leased + host_reservation < kept.until) host->passed_over = true;
}

void note_lease(Turn& turn, const Queue& queue, std::uint64_t keeper) {
  if (find_host(queue, keeper) == nullptr) return;
  Host& host = *edit_host(turn.state.queues.edit_at(queue.number), keeper);
  host.leased = turn.now.elapsed;
  host.passed_over = false;
}

void report_offers(Turn& turn) {
  std::ranges::sort(turn.offers);
  turn.offers.erase(std::unique(turn.offers.begin(), turn.offers.end()), turn.offers.end());
  for (const auto& [number, keeper] : turn.offers) {
    const Queue* queue = turn.state.queues.find(number);
    const Host* host = queue != nullptr ? find_host(*queue, keeper) : nullptr;
    if (host != nullptr && turn.state.reserved.first(reserved_group(number, keeper)))
      turn.effects.emplace_back(TaskOffered{queue->name, keeper, host->router, host_reservation});
  }
}

}  // namespace muster::runtime
