#include "runtime/shard/actors/queries.hpp"

#include <algorithm>

#include "runtime/model/limits.hpp"
#include "runtime/model/weight.hpp"
#include "runtime/shard/actors/actors.hpp"
#include "runtime/shard/actors/hosts.hpp"
#include "runtime/shard/dispatch/claims.hpp"

namespace muster::runtime {
namespace {

std::vector<ActorInfo::Timer> timers_of(State& state, const LogTime& now, const Actor& actor) {
  std::vector<ActorInfo::Timer> timers;
  for (const NamedTimer& named : actor.timers) {
    if (named.fired) {
      timers.push_back({.name = named.name, .fired = true});
    } else {
      ActorTimer timer = state.actor_timers.copy_of(named.number);
      timers.push_back({named.name,
                        std::max(Millis{0}, std::chrono::ceil<Millis>(timer.due - now.elapsed)),
                        std::move(timer.body)});
    }
  }
  std::ranges::stable_sort(timers, {}, &ActorInfo::Timer::due_in);
  return timers;
}

ActorInfo describe_actor(State& state, const LogTime& now, const Queue& queue, const Actor& actor,
                         bool with_payloads) {
  ActorInfo info{.queue = queue.name,
                 .key = actor.key,
                 .state_bytes = actor.state_bytes,
                 .timer_count = static_cast<std::uint32_t>(actor.timers.size()),
                 .handled = actor.handled,
                 .worker = actor.worker};
  if (actor.state) info.state = with_payloads ? state.read(*actor.state) : std::string{};
  if (with_payloads) info.timers = timers_of(state, now, actor);
  const Host* host = host_of(queue, actor.key, now.elapsed);
  info.active = host != nullptr && host->worker == actor.worker && actor.handled &&
                now.wall < *actor.handled + host->max_idle;
  if (const Claim* line = state.claims.find(claim_key(ClaimKind::key, queue.name, actor.key))) {
    info.mailbox = line->behind + 1;
    info.current = line->holder;
    if (const Job& current = state.jobs.at(line->holder.number);
        current.status == Status::running) {
      info.worker = current.lease.worker;
      info.active = true;
    }
  }
  return info;
}

/// Answers with `read(queue)`, if this is the part that the actor is on.
Reply read_actor(State& state, const auto& query, const auto& read) {
  const Queue* queue = state.find_queue(query.queue);
  if (queue == nullptr) return Nothing{};
  const ShardId width = queue->settings.width();
  return query.width < width ? Reply{Misrouted{.width = width}} : read(*queue);
}

}  // namespace

Reply read_state(State& state, const GetState& get) {
  return read_actor(state, get, [&](const Queue& queue) {
    const Actor* actor = find_actor(state, queue, get.key);
    return actor != nullptr && actor->state ? Reply{StepValue{state.read(*actor->state)}}
                                            : Nothing{};
  });
}

Reply show_actor(State& state, const LogTime& now, const ShowActor& show) {
  return read_actor(state, show, [&](const Queue& queue) {
    const Actor* actor = find_actor(state, queue, show.key);
    ActorInfo info =
        describe_actor(state, now, queue, actor != nullptr ? *actor : Actor{.key = show.key}, true);
    return actor != nullptr || info.mailbox > 0 ? Reply{std::move(info)} : Nothing{};
  });
}

Reply scan_actors(State& state, const LogTime& now, const ScanActors& scan) {
  state.flush();
  ActorPage page;
  const Queue* queue = state.find_queue(scan.queue);
  if (queue == nullptr) return page;
  const std::size_t count = std::clamp(scan.count, 1U, limits::jobs_per_reply);
  std::size_t bytes = 0;
  const std::string first = std::max(scan.prefix, scan.after + '\0');
  state.actors.scan(key_in_queue(queue->number, first), [&](const Actor& actor) {
    if (actor.queue != queue->number || !actor.key.starts_with(scan.prefix)) return false;
    if (page.actors.size() == count || bytes >= limits::reply_bytes) {
      page.next = page.actors.back().key;
      return false;
    }
    page.actors.push_back(describe_actor(state, now, *queue, actor, scan.with_payloads));
    bytes += weight(page.actors.back()) + bulk_of(actor);
    return true;
  });
  return page;
}

}  // namespace muster::runtime
