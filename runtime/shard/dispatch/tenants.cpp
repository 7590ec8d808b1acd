#include "runtime/shard/dispatch/tenants.hpp"

#include <algorithm>

#include "runtime/shard/jobs/deletion.hpp"
#include "runtime/shard/jobs/dormancy.hpp"
#include "runtime/shard/jobs/queues.hpp"

namespace muster::runtime {
namespace {

/// Kinds are in the order of their numbers, since each is added at the end with a new one.
NeedsKind& kind_of(Queue& queue, const Lane& lane) {
  return *std::ranges::lower_bound(queue.kinds, lane.kind, {}, &NeedsKind::number);
}

Tenant& open_tenant(Turn& turn, Queue& queue, const std::string& name) {
  State& state = turn.state;
  const std::string key = key_in_queue(queue.number, name);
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

/// Its place in the rotations of its lanes, unless a limit keeps it out of them.
std::optional<std::uint64_t> turn_in_rotations(const Tenant& tenant) {
  return tenant.limited_since == 0 ? std::optional{tenant.turn} : std::nullopt;
}

void move_in_rotations(State& state, Queue& queue, const Tenant& tenant,
                       std::optional<std::uint64_t> from) {
  const auto to = turn_in_rotations(tenant);
  if (from == to) return;
  charge_comparisons(state, 2 * tenant.lanes.size());
  for (const Lane& lane : tenant.lanes) {
    NeedsKind& kind = kind_of(queue, lane);
    if (from) {
      state.waiting.erase({lane.kind, *from, tenant.number});
      kind.open -= lane.jobs;
    }
    if (to) {
      state.waiting.insert({lane.kind, *to, tenant.number});
      kind.open += lane.jobs;
    }
  }
}

/// Decides afresh whether a limit holds the tenant back, and when to look again.
void judge_limits(Turn& turn, const Queue& queue, Tenant& tenant) {
  State& state = turn.state;
  if (const std::uint64_t since = std::exchange(tenant.limited_since, 0); since != 0)
    state.waiting.erase({queue.number, since, tenant.number});
  const Rate rate = rate_of(tenant, queue);
  auto review_at = tenant.meter.full_until(rate, turn.now.elapsed);
  if (tenant.lanes.empty()) {
    review_at.reset();
    if (!tenant.meter.bursts.empty()) review_at = tenant.meter.bursts.back().last + rate.period;
  } else if (review_at || at_concurrency_limit(tenant, queue)) {
    tenant.limited_since = turn.next_number();
    state.waiting.insert({queue.number, tenant.limited_since, tenant.number});
  }
  state.set_timer(Timer::tenant, tenant.number, tenant.review_at, review_at);
}

void close_tenant(Turn& turn, Queue& queue, const Tenant& tenant) {
  turn.state.tenant_numbers.erase(key_in_queue(queue.number, tenant.name));
  turn.state.tenants.erase(std::uint64_t{tenant.number});
  --queue.tenants;
  plan_closing(turn, queue);
}

Lane& open_lane(Turn& turn, Queue& queue, Tenant& tenant, const Resources& needs) {
  charge_comparisons(turn.state, queue.kinds.size());
  const auto new_group = [&] { return turn.state.waiting.open(turn.next_number()); };
  const auto kind = std::ranges::find(queue.kinds, needs, &NeedsKind::needs);
  const std::uint64_t number =
      (kind != queue.kinds.end() ? *kind : queue.kinds.emplace_back(NeedsKind{new_group(), needs}))
          .number;
  if (const auto lane = std::ranges::find(tenant.lanes, number, &Lane::kind);
      lane != tenant.lanes.end())
    return *lane;
  if (const auto place = turn_in_rotations(tenant))
    turn.state.waiting.insert({number, *place, tenant.number});
  return tenant.lanes.emplace_back(Lane{new_group(), number});
}

/// With the last lane of a kind goes the kind.
void close_lane(State& state, Queue& queue, Tenant& tenant, Lane lane) {
  if (const auto place = turn_in_rotations(tenant))
    state.waiting.erase({lane.kind, *place, tenant.number});
  state.waiting.close(lane.number);
  tenant.lanes.erase(std::ranges::find(tenant.lanes, lane.number, &Lane::number));
  if (kind_of(queue, lane).jobs > 0) return;
  state.waiting.close(lane.kind);
  queue.kinds.erase(std::ranges::find(queue.kinds, lane.kind, &NeedsKind::number));
}

}  // namespace

const Tenant* find_tenant(State& state, const Queue& queue, const std::string& name) {
  if (queue.tenants == 0) return nullptr;
  const std::uint64_t* number = state.tenant_numbers.find(key_in_queue(queue.number, name));
  return number != nullptr ? &state.tenants.at(*number) : nullptr;
}

std::uint32_t concurrency_of(const Tenant& tenant, const Queue& queue) {
  return tenant.own_limits->concurrency.value_or(queue.settings.tenant_concurrency.value_or(0));
}

Rate rate_of(const Tenant& tenant, const Queue& queue) {
  return tenant.own_limits->rate.value_or(queue.settings.tenant_rate.value_or(Rate{}));
}

bool at_concurrency_limit(const Tenant& tenant, const Queue& queue) {
  const std::uint32_t limit = concurrency_of(tenant, queue);
  return limit > 0 && tenant.running >= limit;
}

bool at_rate_limit(const Tenant& tenant, const Queue& queue, ElapsedTime now) {
  return tenant.meter.room(rate_of(tenant, queue), now) == 0;
}

void change_tenant(Turn& turn, Queue& queue, const std::string& name,
                   const std::function<void(Tenant&)>& change) {
  Tenant& tenant = open_tenant(turn, queue, name);
  if (tenant.limited_since != 0) turn.may_have_jobs(queue);
  const auto place = turn_in_rotations(tenant);
  if (change) change(tenant);
  judge_limits(turn, queue, tenant);
  move_in_rotations(turn.state, queue, tenant, place);
  if (!tenant.review_at && tenant.running == 0 && tenant.lanes.empty() && !tenant.own_limits)
    close_tenant(turn, queue, tenant);
}

void limit_tenant(Turn& turn, Queue& queue, const std::string& name, const TenantLimits& limits) {
  change_tenant(turn, queue, name, [&](Tenant& tenant) {
    const IndexKey listing{own_limits_group(queue.number), tenant.number, 0};
    if (std::exchange(tenant.own_limits, {})) {
      turn.state.waiting.erase(listing);
      --queue.limited_tenants.edit();
    }
    if (limits == TenantLimits{}) return;
    tenant.own_limits = limits;
    turn.state.waiting.insert(listing);
    ++queue.limited_tenants.edit();
  });
  note_activity(turn, queue);
}

Reply apply(Turn& turn, LimitTenant&& command) {
  const Queue* known = turn.state.find_queue(command.queue);
  if (known != nullptr && known->deletion) return being_deleted_error(*known);
  const Tenant* tenant =
      known != nullptr ? find_tenant(turn.state, *known, command.tenant) : nullptr;
  if (tenant == nullptr || !tenant->own_limits) {
    if (command.limits == TenantLimits{}) return Done{};
    if (known != nullptr && known->settings.width() > 1) return wide_and_limited_error();
    if (known != nullptr && *known->limited_tenants >= limits::limited_tenants) {
      return Error{ErrorCode::too_big, "the queue already has " +
                                           std::to_string(limits::limited_tenants) +
                                           " tenants with limits of their own"};
    }
  }
  Queue& queue = open_queue(turn, command.queue);
  set_deleted(turn, queue, false);
  limit_tenant(turn, queue, command.tenant, command.limits);
  return Done{};
}

TenantList list_tenants(State& state, const ListTenants& list) {
  const Queue* queue = state.find_queue(list.queue);
  if (queue == nullptr) return {};
  TenantList found;
  for (const IndexKey& key :
       state.waiting.read(own_limits_group(queue->number), 0, *queue->limited_tenants)) {
    const Tenant tenant = state.tenants.copy_of(key.order);
    TenantInfo& info =
        found.tenants.emplace_back(TenantInfo{tenant.name, *tenant.own_limits, tenant.running});
    for (const Lane& lane : tenant.lanes) info.ready += lane.jobs;
  }
  std::ranges::sort(found.tenants, {}, &TenantInfo::name);
  return found;
}

void enter_lane(Turn& turn, Queue& queue, const Job& job) {
  change_tenant(turn, queue, job.options.scheduling->tenant, [&](Tenant& tenant) {
    Lane& lane = open_lane(turn, queue, tenant, job.options.scheduling->needs);
    turn.state.waiting.insert({lane.number, job.rank, job.id.number});
    NeedsKind& kind = kind_of(queue, lane);
    ++lane.jobs;
    ++kind.jobs;
    if (turn_in_rotations(tenant)) ++kind.open;
  });
}

void leave_lane(Turn& turn, Queue& queue, const Job& job) {
  change_tenant(turn, queue, job.options.scheduling->tenant, [&](Tenant& tenant) {
    Lane& lane = open_lane(turn, queue, tenant, job.options.scheduling->needs);
    turn.state.waiting.erase({lane.number, job.rank, job.id.number});
    NeedsKind& kind = kind_of(queue, lane);
    --kind.jobs;
    if (turn_in_rotations(tenant)) --kind.open;
    if (--lane.jobs == 0) close_lane(turn.state, queue, tenant, lane);
  });
}

}  // namespace muster::runtime
