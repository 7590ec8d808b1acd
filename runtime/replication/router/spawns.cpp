#include "runtime/replication/router/spawns.hpp"

namespace muster::runtime {
namespace {

constexpr Millis longest_hold{500};
constexpr Millis shortest_poll{1};
/// A child that is late is looked for less often: the next look waits this share of its wait so
/// far.
constexpr int poll_share = 8;

}  // namespace

void Spawns::start(Step&& step, Answer answer) {
  const NewJob& child = std::get<Spawn>(step.action).job;
  const std::string queue = child.queue;
  const std::string key = child.options.scheduling->key;
  const bool to_actor = *child.options.scheduling->to_actor;
  if (key.empty()) return send(std::move(step), parts_.next_part(queue), std::move(answer));
  // The child's id names its shard, so it cannot be sent on from a wrong one.
  with_width(queue, to_actor, std::move(answer),
             [this, key, step = std::move(step)](ShardId width, Answer answer) mutable {
               send(std::move(step), part_of_key(key, width), std::move(answer));
             });
}

void Spawns::start_map(Step&& step, Answer answer) {
  ShardClient& client = parts_.client_of(step.job.id);
  const MapItems& map = std::get<MapItems>(step.action);
  // A map keeps the width that its first items bring.
  if (map.first > 0) return client.write(std::move(step), std::move(answer));
  const std::string queue = map.job.queue;
  const bool to_actor = *map.job.options.scheduling->to_actor;
  with_width(queue, to_actor, std::move(answer),
             [&client, step = std::move(step)](ShardId width, Answer answer) mutable {
               std::get<MapItems>(step.action).width = width;
               client.write(std::move(step), std::move(answer));
             });
}

void Spawns::with_width(const std::string& queue, bool of_actors, Answer answer,
                        std::function<void(ShardId, Answer)> proceed) {
  of_actors ? actors_.declare(queue, std::move(answer), std::move(proceed))
            : parts_.with_width(queue, std::move(answer), std::move(proceed));
}

void Spawns::send(Step&& step, ShardId part, Answer answer) {
  std::get<Spawn>(step.action).part = part;
  const ShardId from = step.job.id.shard;
  ShardClient& client = parts_.client_of(step.job.id);
  client.write(std::move(step), [this, from, answer = std::move(answer)](Reply&& reply) mutable {
    const auto* child = std::get_if<Spawned>(&reply);
    if (child == nullptr || child->letter == 0) return answer(std::move(reply));
    routes_[{from, child->id.shard}].held.push_back({*child, std::move(answer)});
  });
}

void Spawns::settle(Instant now) {
  now_ = now;
  for (auto& slot : routes_) {
    Route& route = slot.second;
    for (auto last = route.held.rbegin(); last != route.held.rend() && last->until == Instant{};)
      last++->until = now + longest_hold;
    for (; !route.held.empty(); route.held.pop_front()) {
      const Held& first = route.held.front();
      if (first.child.letter > route.arrived && now < first.until) break;
      first.answer(first.child);
    }
    if (route.held.empty() || !route.ask_at || now < *route.ask_at) continue;
    route.ask_at.reset();
    const Micros waited = now + longest_hold - route.held.front().until;
    clients_.at(slot.first.second)
        .read(CountLetters{slot.first.first}, [this, &route, waited](Reply&& reply) {
          if (const auto* count = std::get_if<Count>(&reply)) route.arrived = count->jobs;
          route.ask_at = now_ + std::max<Micros>(shortest_poll, waited / poll_share);
        });
  }
  std::erase_if(routes_,
                [](const auto& slot) { return slot.second.held.empty() && slot.second.ask_at; });
}

std::optional<Instant> Spawns::deadline() const {
  std::optional<Instant> earliest;
  for (const auto& [shards, route] : routes_) {
    if (route.held.empty()) continue;
    keep_earliest(earliest, route.ask_at);
    keep_earliest(earliest, route.held.front().until);
  }
  return earliest;
}

void Spawns::abandon() {
  for (const auto& [shards, route] : std::exchange(routes_, {})) {
    for (const Held& held : route.held) held.answer(held.child);
  }
}

}  // namespace muster::runtime
