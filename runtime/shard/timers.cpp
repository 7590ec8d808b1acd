#include "runtime/shard/timers.hpp"

#include <array>

#include "runtime/model/limits.hpp"
#include "runtime/shard/actors/spreading.hpp"
#include "runtime/shard/actors/timers.hpp"
#include "runtime/shard/backfill.hpp"
#include "runtime/shard/cluster/workers.hpp"
#include "runtime/shard/cron/cron.hpp"
#include "runtime/shard/dispatch/claims.hpp"
#include "runtime/shard/dispatch/dispatch.hpp"
#include "runtime/shard/jobs/deletion.hpp"
#include "runtime/shard/jobs/dormancy.hpp"
#include "runtime/shard/jobs/life_cycle.hpp"
#include "runtime/shard/jobs/queues.hpp"
#include "runtime/shard/jobs/retries.hpp"
#include "runtime/shard/outbox.hpp"
#include "runtime/shard/sqs/declared.hpp"
#include "runtime/shard/sqs/messages.hpp"
#include "runtime/shard/tasks/cleanup.hpp"
#include "runtime/shard/topics/feeds.hpp"
#include "runtime/shard/topics/groups.hpp"
#include "runtime/shard/topics/partitions.hpp"
#include "runtime/shard/topics/retention.hpp"

namespace muster::runtime {
namespace {

constexpr std::array all_timers{
    Timer::ttl,      Timer::lease,       Timer::delay,  Timer::sweep,   Timer::at,
    Timer::dedup,    Timer::limits,      Timer::tenant, Timer::cleanup, Timer::retention,
    Timer::feed,     Timer::record_name, Timer::member, Timer::upkeep,  Timer::dormancy,
    Timer::backfill, Timer::reservation, Timer::actor,  Timer::detour,  Timer::put_off,
    Timer::deletion, Timer::worker};

Micros due_in(const State& state, const IndexKey& key, const LogTime& now) {
  const Micros due{key.order};
  switch (static_cast<Timer>(key.group)) {
    case Timer::lease:
    case Timer::member:
    case Timer::worker: return due - now.active.time_since_epoch();
    case Timer::sweep:
    case Timer::retention: return due - state.header.served(now).time_since_epoch();
    case Timer::at: return due - now.wall.time_since_epoch();
    default: return due - now.elapsed.time_since_epoch();
  }
}

bool is_set(State& state, Timer timer) {
  return state.timers.first(static_cast<std::uint64_t>(timer)).has_value();
}

/// Returns how much of the budget it has used.
std::uint32_t fire(Turn& turn, const IndexKey& key, std::uint32_t budget) {
  State& state = turn.state;
  const std::uint64_t subject = key.item;
  const auto job = [&]() -> Job& { return charged(state, state.jobs.edit_at(subject)); };
  const auto queue = [&]() -> Queue& { return charged(state, state.queues.edit_at(subject)); };
  switch (static_cast<Timer>(key.group)) {
    case Timer::ttl: expire(turn, job()); break;
    case Timer::lease: lapse(turn, job()); break;
    case Timer::delay:
    case Timer::at: wake(turn, job()); break;
    case Timer::sweep: return std::max(1U, sweep(turn, queue(), budget));
    case Timer::dedup: drop_dedup_name(turn, key); break;
    case Timer::limits: return review_limits(turn, queue(), budget);
    case Timer::tenant: review_tenant(turn, subject); break;
    case Timer::cron_due:
    case Timer::cron_planned: return budget;  // They are for the leader to act on.
    case Timer::cleanup:
      run_cleanup(turn, state.tasks.edit_at(subject));
      return turn.may_work_in_background() ? 1 : budget;
    case Timer::retention: return trim(turn, state.topics.partitions.edit_at(subject), budget);
    case Timer::feed:
      if (!turn.budget.allows(Share::background)) return budget;
      return std::max(1U, run_feeds(turn, state.topics.partitions.edit_at(subject), budget));
    case Timer::record_name: drop_record_name(turn, key); break;
    case Timer::member: review_members(turn, state.topics.groups.edit_at(subject)); break;
    case Timer::upkeep: return keep_up(turn, queue(), budget);
    case Timer::dormancy: review_activity(turn, queue()); break;
    case Timer::reservation: end_reservation(turn, job()); break;
    case Timer::actor: fire_actor_timer(turn, subject); break;
    case Timer::detour: return std::max(1U, release_letters(turn, queue(), budget));
    case Timer::put_off: resume_next_timer(turn, state.queues.edit_at(subject)); break;
    case Timer::deletion: return continue_deletion(turn, queue(), budget);
    case Timer::worker: forget_worker(state, subject); break;
    case Timer::backfill: continue_backfill(turn); return budget;
  }
  return 1;
}

}  // namespace

void fire_timers(Turn& turn) {
  for (const Timer timer : all_timers) {
    // However much the kinds before it have spent, each has a small share of its own.
    const Budget own{turn.state};
    for (std::uint32_t budget = limits::slice;
         budget > 0 && (turn.budget.allows(Share::background) || own.allows(Share::small));) {
      const auto key = turn.state.timers.first(static_cast<std::uint64_t>(timer));
      if (!key || due_in(turn.state, *key, turn.now) > Micros{0}) break;
      budget -= fire(turn, *key, budget);
      apply_inbox(turn);
    }
  }
}

std::optional<Micros> next_timer(State& state, const LogTime& since) {
  std::optional<Micros> next = next_plan(state, since.wall);
  for (const Timer timer : all_timers) {
    if (const auto key = state.timers.first(static_cast<std::uint64_t>(timer)))
      next = std::min(next.value_or(Micros::max()), due_in(state, *key, since));
  }
  return next;
}

bool follows_wall_clock(State& state) {
  return state.header.schedules > 0 || is_set(state, Timer::at);
}

bool retains_anything(State& state) {
  return is_set(state, Timer::sweep) || is_set(state, Timer::retention);
}

}  // namespace muster::runtime
