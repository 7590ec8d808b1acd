#include "runtime/shard/dispatch/dispatch.hpp"

#include <algorithm>
#include <tuple>

#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"
#include "runtime/shard/dispatch/tenants.hpp"

namespace muster::runtime {
namespace {

/// The first job of a kind.
struct Candidate {
  std::uint64_t turn = 0;
  std::uint64_t rank = 0;
  JobNumber job = 0;
  const Resources* needs = nullptr;
  std::uint64_t jobs = 0;  ///< With those behind it.
  const Tenant* tenant = nullptr;

  bool operator<(const Candidate& other) const {
    return std::tie(turn, rank, job) < std::tie(other.turn, other.rank, other.job);
  }
};

Rate queue_rate(const Queue& queue) { return queue.settings.rate.value_or(Rate{}); }

std::uint64_t plain_jobs(const Queue& queue) { return queue.counts[Status::ready] - queue.aside; }

std::uint64_t concurrency_room(const Queue& queue) {
  const std::uint64_t limit = queue.settings.concurrency.value_or(0);
  return limit == 0 ? UINT64_MAX : limit - std::min(limit, queue.counts[Status::running]);
}

/// How many more the queue's own limits let start.
std::uint64_t queue_room(const State& state, const Queue& queue) {
  if (queue.pause.out || queue.deletion) return 0;
  return std::min(concurrency_room(queue),
                  queue.meter.room(queue_rate(queue), state.header.time.elapsed));
}

JobNumber first_plain_job(State& state, const Queue& queue) {
  return state.by_status.front(status_group(queue.number, Status::ready)).item;
}

/// Best first.
std::vector<Candidate> candidates(State& state, const Queue& queue) {
  static const Resources nothing;
  std::vector<Candidate> found;
  if (plain_jobs(queue) > 0) {
    const Job& job = state.jobs.at(first_plain_job(state, queue));
    found.push_back({queue.plain_turn, job.rank, job.id.number, &nothing, plain_jobs(queue)});
  }
  charge_comparisons(state, queue.kinds.size());
  for (const NeedsKind& kind : queue.kinds) {
    if (kind.open == 0) continue;
    const Tenant& tenant = state.tenants.at(state.waiting.front(kind.number).item);
    const IndexKey job =
        state.waiting.front(std::ranges::find(tenant.lanes, kind.number, &Lane::kind)->number);
    found.push_back({tenant.turn, job.order, job.item, &kind.needs, kind.open, &tenant});
  }
  std::sort(found.begin(), found.end());
  return found;
}

bool is_crowded_out(const Candidate& candidate, const Offers& offers) {
  return !fits(*candidate.needs, offers.free) && fits(*candidate.needs, offers.capacity);
}

/// A job that is crowded out keeps its needs from those that come after it, by turn or by rank. By
/// turn alone it could starve, as its tenant's other jobs keep moving it to the back.
const Candidate* first_that_fits(State& state, const std::vector<Candidate>& all,
                                 const Offers& offers) {
  std::vector<std::pair<const Candidate*, Resources>> crowded;  // With what each leaves.
  for (const Candidate& large : all) {
    if (is_crowded_out(large, offers))
      crowded.emplace_back(&large, subtract(offers.free, *large.needs));
  }
  for (const Candidate& candidate : all) {
    if (candidate.needs->empty()) return &candidate;
    if (!fits(*candidate.needs, offers.free)) continue;
    const auto is_in_the_way = [&](const auto& other) {
      const auto& [large, rest] = other;
      return (*large < candidate ||
              std::tie(large->rank, large->job) < std::tie(candidate.rank, candidate.job)) &&
             !fits(*candidate.needs, rest);
    };
    charge_comparisons(state, crowded.size());
    if (std::ranges::none_of(crowded, is_in_the_way)) return &candidate;
  }
  return nullptr;
}

bool is_new_kind(const Queue& queue, const Resources& needs) {
  return !needs.empty() &&
         std::ranges::find(queue.kinds, needs, &NeedsKind::needs) == queue.kinds.end();
}

/// While others wait for room, a new kind gets none ahead of them.
bool overflows(const State& state, const Queue& queue, const Job& job) {
  return (queue.kinds.size() >= limits::kinds_of_needs || *queue.overflow > 0) &&
         state.header.level >= 3 && is_new_kind(queue, job.options.scheduling->needs);
}

IndexKey place_in_overflow(const Job& job) {
  return {overflow_group(job.queue), job.place, job.id.number};
}

void enter_overflow(State& state, Queue& queue, Job& job) {
  job.extras.edit().behind_needs = true;
  state.waiting.insert(place_in_overflow(job));
  ++queue.overflow.edit();
}

void leave_overflow(State& state, Queue& queue, Job& job) {
  job.extras.edit().behind_needs = {};
  state.waiting.erase(place_in_overflow(job));
  --queue.overflow.edit();
}

/// The first job of the overflow, if it can have a lane now.
std::optional<JobNumber> next_to_admit(State& state, const Queue& queue) {
  if (*queue.overflow == 0) return std::nullopt;
  const Job& job = state.jobs.at(state.waiting.front(overflow_group(queue.number)).item);
  if (exceeds_kinds(queue, job.options.scheduling->needs)) return std::nullopt;
  return job.id.number;
}

void plan_review(Turn& turn, Queue& queue) {
  auto time = queue.meter.full_until(queue_rate(queue), turn.now.elapsed);
  if (queue.limits_since != 0 || next_to_admit(turn.state, queue)) time = turn.now.elapsed;
  turn.state.set_timer(Timer::limits, queue.number, queue.review_at, time);
}

void count_start(Turn& turn, Queue& queue, const Job& job) {
  if (queue_rate(queue).count > 0) {
    queue.meter.count(queue_rate(queue), turn.now.elapsed);
    plan_review(turn, queue);
  }
  const std::string& name = job.options.scheduling->tenant;
  if (name.empty()) queue.plain_turn = ++queue.turns;
  if (name.empty() && find_tenant(turn.state, queue, name) == nullptr) return;
  change_tenant(turn, queue, name, [&](Tenant& tenant) {
    tenant.turn = name.empty() ? queue.plain_turn : ++queue.turns;
    if (name.empty()) return;
    ++tenant.running;
    tenant.meter.count(rate_of(tenant, queue), turn.now.elapsed);
  });
}

std::optional<JobNumber> choose_unreserved(Turn& turn, Queue& queue, const Offers& offers) {
  State& state = turn.state;
  if (fetchable(state, queue) == 0) return std::nullopt;
  if (queue.kinds.empty()) return first_plain_job(state, queue);
  for (;;) {
    const std::vector<Candidate> all = candidates(state, queue);
    const Candidate* best = first_that_fits(state, all, offers);
    if (best == nullptr) return std::nullopt;
    const Tenant* tenant = best->tenant;
    if (tenant == nullptr || (!at_concurrency_limit(*tenant, queue) &&
                              !at_rate_limit(*tenant, queue, turn.now.elapsed))) {
      return best->job;
    }
    change_tenant(turn, queue, tenant->name, {});  // Its limit has been lowered.
    if (!turn.budget.allows(Share::leases)) return std::nullopt;
  }
}

/// A reservation saves a replay, which is worth a little of another job's time. It gets round no
/// priority and no tenant's turn.
bool goes_before_reserved(const Turn& turn, const Job& rival, const Job& reserved) {
  constexpr Millis patience{100};
  const Scheduling& theirs = *rival.options.scheduling;
  const Scheduling& ours = *reserved.options.scheduling;
  return theirs.tenant != ours.tenant ||
         (rival.rank < reserved.rank &&
          (theirs.priority > ours.priority || rival.due + patience <= turn.now.elapsed));
}

}  // namespace

std::uint64_t rank_of(std::int32_t priority, const Queue& queue, ElapsedTime now) {
  // Longer than any job waits, and short enough for the greatest priority to fit in a rank.
  constexpr Millis never{std::int64_t{1} << 42};
  const Millis aging = queue.settings.priority_aging.value_or(Millis{0});
  const Millis start = std::chrono::floor<Millis>(now.time_since_epoch()) -
                       priority * (aging == Millis{0} ? never : aging);
  return static_cast<std::uint64_t>(start.count()) ^ std::uint64_t{1} << 63;
}

bool exceeds_kinds(const Queue& queue, const Resources& needs) {
  return queue.kinds.size() >= limits::kinds_of_needs && is_new_kind(queue, needs);
}

void dispatch_enter(Turn& turn, Queue& queue, Job& job) {
  if (job.status == Status::running) count_start(turn, queue, job);
  if (job.status != Status::ready) return;
  if (!is_plain(job)) ++queue.aside;
  if (is_held_back(job)) return;
  if (overflows(turn.state, queue, job)) return enter_overflow(turn.state, queue, job);
  if (needs_lane(job)) enter_lane(turn, queue, job);
  turn.may_have_jobs(queue);
}

void dispatch_leave(Turn& turn, Queue& queue, Job& job) {
  if (job.status == Status::running) {
    if (queue.settings.concurrency) turn.may_have_jobs(queue);
    if (const std::string& name = job.options.scheduling->tenant; !name.empty())
      change_tenant(turn, queue, name, [](Tenant& tenant) { --tenant.running; });
  } else if (job.status == Status::ready && !is_plain(job)) {
    --queue.aside;
    if (*job.extras->behind_needs) return leave_overflow(turn.state, queue, job);
    if (is_held_back(job)) return;
    leave_lane(turn, queue, job);
    if (*queue.overflow > 0) plan_review(turn, queue);
    // It may have kept smaller jobs from a worker.
    if (!job.options.scheduling->needs.empty()) turn.may_have_jobs(queue);
  }
}

std::optional<JobNumber> choose_job(Turn& turn, Queue& queue, const Offers& offers,
                                    std::uint64_t keeper) {
  State& state = turn.state;
  const auto rival = choose_unreserved(turn, queue, offers);
  if (keeper == 0 || queue.aside == 0 || queue_room(state, queue) == 0) return rival;
  const auto reserved = state.reserved.first(reserved_group(queue.number, keeper));
  if (!reserved) return rival;
  const Job& task = state.jobs.at(reserved->item);
  const bool can_start = task.queue == queue.number &&
                         fits(task.options.scheduling->needs, offers.free) &&
                         limit_reached(state, queue, task).empty();
  if (!can_start || (rival && goes_before_reserved(turn, state.jobs.at(*rival), task)))
    return rival;
  return task.id.number;
}

Supply supply_of(State& state, const std::string& queue, const Offers& offers) {
  const Queue* found = state.find_queue(queue);
  if (found == nullptr) return {};
  Supply supply{fetchable(state, *found), found->settings.width()};
  supply.undemanding = supply.ready > 0;
  if (supply.ready == 0 || found->kinds.empty()) return supply;
  const std::vector<Candidate> all = candidates(state, *found);
  std::uint64_t fitting = 0;
  supply.undemanding = false;
  for (const Candidate& candidate : all) {
    if (fits(*candidate.needs, offers.free)) fitting += candidate.jobs;
    supply.undemanding |= candidate.needs->empty();
    supply.crowded |= is_crowded_out(candidate, offers);
  }
  supply.ready =
      first_that_fits(state, all, offers) != nullptr ? std::min(supply.ready, fitting) : 0;
  return supply;
}

std::uint64_t fetchable(const State& state, const Queue& queue) {
  std::uint64_t jobs = plain_jobs(queue);
  for (const NeedsKind& kind : queue.kinds) jobs += kind.open;
  return std::min(jobs, queue_room(state, queue));
}

std::string limit_reached(State& state, const Queue& queue, const Job& job) {
  const QueueSettings& settings = queue.settings;
  const ElapsedTime now = state.header.time.elapsed;
  const std::string& name = job.options.scheduling->tenant;
  if (const Tenant* tenant = find_tenant(state, queue, name)) {
    const auto of_tenant = [&] { return " for tenant '" + printable(name) + "'"; };
    if (at_concurrency_limit(*tenant, queue)) {
      return "the tenant-concurrency limit of " + std::to_string(concurrency_of(*tenant, queue)) +
             of_tenant();
    }
    if (at_rate_limit(*tenant, queue, now)) {
      return "the tenant-rate limit of " + to_string(rate_of(*tenant, queue)) + of_tenant();
    }
  }
  if (concurrency_room(queue) == 0)
    return "its queue's concurrency limit of " + std::to_string(settings.concurrency.value_or(0));
  if (queue.meter.room(queue_rate(queue), now) == 0)
    return "its queue's rate limit of " + to_string(queue_rate(queue));
  return {};
}

void apply_limits(Turn& turn, Queue& queue) {
  if (queue.tenants > 0) queue.limits_since = turn.next_number();
  review_limits(turn, queue, limits::slice);
}

std::uint32_t review_limits(Turn& turn, Queue& queue, std::uint32_t budget) {
  std::uint32_t used = 1;
  const auto may_go_on = [&] {
    return used <= budget && (used == 1 || turn.budget.allows(Share::background));
  };
  for (; queue.limits_since != 0 && may_go_on(); ++used) {
    const auto limited = turn.state.waiting.first(queue.number);
    if (limited && limited->order < queue.limits_since) {
      review_tenant(turn, limited->item);
    } else {
      queue.limits_since = 0;
    }
  }
  for (; may_go_on(); ++used) {
    const auto next = next_to_admit(turn.state, queue);
    if (!next) break;
    Job& job = charged(turn.state, turn.state.jobs.edit_at(*next));
    leave_overflow(turn.state, queue, job);
    enter_lane(turn, queue, job);
  }
  plan_review(turn, queue);
  turn.may_have_jobs(queue);
  return std::min(used, budget);
}

void review_tenant(Turn& turn, std::uint64_t tenant) {
  const Tenant& row = turn.state.tenants.at(tenant);
  change_tenant(turn, turn.state.queues.edit_at(row.queue), row.name, {});
}

}  // namespace muster::runtime
