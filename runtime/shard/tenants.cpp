#include "runtime/shard/tenants.hpp"

#include <algorithm>

#include "runtime/shard/queues.hpp"

namespace muster::runtime {
namespace {

Rate tenant_rate(const Queue& queue) { return queue.settings.tenant_rate.value_or(Rate{}); }

/// Kinds are in the order of their numbers, since each is added at the end with a new one.
NeedsKind& kind_of(Queue& queue, const Lane& lane) {
  return *std::ranges::lower_bound(queue.kinds, lane.kind, {}, &NeedsKind::number);
}

Tenant& open_tenant(Turn& turn, Queue& queue, const std::string& name) {
  State& state = turn.state;
  const std::string key = tenant_key(queue.number, name);
  if (const std::uint64_t* known = state.tenant_numbers.find(key))
    return state.tenants.edit_at(*known);
  const std::uint64_t number = turn.next_number();
  state.tenant_numbers.insert(key, number);
  ++queue.tenants;
  return state.tenants.insert(number, {.number = number,
                                       .queue = queue.number,
                                       .name = name,
                                       .turn = name.empty() ? queue.plain_turn : ++queue.turns});
}

/// Takes a tenant out of every index.
void withdraw(State& state, Queue& queue, Tenant& tenant) {
  state.set_timer(Timer::tenant, tenant.number, tenant.review_at, std::nullopt);
  if (const std::uint64_t since = std::exchange(tenant.limited_since, 0); since != 0)
    return state.lines.erase({queue.number, since, tenant.number});
  for (const Lane& lane : tenant.lanes) {
    state.lines.erase({lane.kind, tenant.turn, tenant.number});
    kind_of(queue, lane).open -= lane.jobs;
  }
}

void close_empty_lanes(State& state, Queue& queue, Tenant& tenant) {
  std::erase_if(tenant.lanes, [&](const Lane& lane) {
    if (lane.jobs == 0) state.lines.close(lane.number);
    return lane.jobs == 0;
  });
  std::erase_if(queue.kinds, [&](const NeedsKind& kind) {
    if (kind.jobs == 0) state.lines.close(kind.number);
    return kind.jobs == 0;
  });
}

void restore(Turn& turn, Queue& queue, Tenant& tenant) {
  State& state = turn.state;
  const Rate rate = tenant_rate(queue);
  auto review_at = tenant.meter.full_until(rate, turn.now.elapsed);
  if (tenant.lanes.empty()) {
    review_at.reset();
    if (!tenant.meter.bursts.empty()) review_at = tenant.meter.bursts.back().last + rate.period;
  } else if (review_at || at_concurrency_limit(tenant, queue)) {
    tenant.limited_since = turn.next_number();
    state.lines.insert({queue.number, tenant.limited_since, tenant.number});
  } else {
    for (const Lane& lane : tenant.lanes) {
      state.lines.insert({lane.kind, tenant.turn, tenant.number});
      kind_of(queue, lane).open += lane.jobs;
    }
  }
  state.set_timer(Timer::tenant, tenant.number, tenant.review_at, review_at);
  if (review_at || tenant.running > 0 || !tenant.lanes.empty()) return;
  state.tenant_numbers.erase(tenant_key(queue.number, tenant.name));
  state.tenants.erase(std::uint64_t{tenant.number});
  --queue.tenants;
  plan_closing(turn, queue);
}

Lane& open_lane(Turn& turn, Queue& queue, Tenant& tenant, const Resources& needs) {
  const auto new_line = [&] { return turn.state.lines.open(turn.next_number()); };
  const auto kind = std::ranges::find(queue.kinds, needs, &NeedsKind::needs);
  const std::uint64_t number =
      (kind != queue.kinds.end() ? *kind : queue.kinds.emplace_back(NeedsKind{new_line(), needs}))
          .number;
  const auto lane = std::ranges::find(tenant.lanes, number, &Lane::kind);
  return lane != tenant.lanes.end() ? *lane : tenant.lanes.emplace_back(Lane{new_line(), number});
}

}  // namespace

const Tenant* find_tenant(State& state, const Queue& queue, const std::string& name) {
  if (queue.tenants == 0) return nullptr;
  const std::uint64_t* number = state.tenant_numbers.find(tenant_key(queue.number, name));
  return number != nullptr ? &state.tenants.at(*number) : nullptr;
}

bool at_concurrency_limit(const Tenant& tenant, const Queue& queue) {
  const std::uint32_t limit = queue.settings.tenant_concurrency.value_or(0);
  return limit > 0 && tenant.running >= limit;
}

bool at_rate_limit(const Tenant& tenant, const Queue& queue, ElapsedTime now) {
  return tenant.meter.room(tenant_rate(queue), now) == 0;
}

void change_tenant(Turn& turn, Queue& queue, const std::string& name,
                   const std::function<void(Tenant&)>& change) {
  Tenant& tenant = open_tenant(turn, queue, name);
  if (tenant.limited_since != 0) turn.stir(queue);
  withdraw(turn.state, queue, tenant);
  if (change) change(tenant);
  close_empty_lanes(turn.state, queue, tenant);
  restore(turn, queue, tenant);
}

void enter_lane(Turn& turn, Queue& queue, const Job& job) {
  change_tenant(turn, queue, job.options.scheduling->tenant, [&](Tenant& tenant) {
    Lane& lane = open_lane(turn, queue, tenant, job.options.scheduling->needs);
    turn.state.lines.insert({lane.number, job.rank, job.id.number});
    ++lane.jobs;
    ++kind_of(queue, lane).jobs;
  });
}

void leave_lane(Turn& turn, Queue& queue, const Job& job) {
  change_tenant(turn, queue, job.options.scheduling->tenant, [&](Tenant& tenant) {
    Lane& lane = open_lane(turn, queue, tenant, job.options.scheduling->needs);
    turn.state.lines.erase({lane.number, job.rank, job.id.number});
    --lane.jobs;
    --kind_of(queue, lane).jobs;
  });
}

}  // namespace muster::runtime
