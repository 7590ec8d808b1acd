#include "runtime/shard/jobs/life_cycle.hpp"

#include <algorithm>

#include "runtime/shard/actors/asks.hpp"
#include "runtime/shard/actors/hosts.hpp"
#include "runtime/shard/actors/timers.hpp"
#include "runtime/shard/dispatch/claims.hpp"
#include "runtime/shard/dispatch/dispatch.hpp"
#include "runtime/shard/jobs/dormancy.hpp"
#include "runtime/shard/jobs/endings.hpp"
#include "runtime/shard/jobs/finding.hpp"
#include "runtime/shard/jobs/history.hpp"
#include "runtime/shard/jobs/payloads.hpp"
#include "runtime/shard/jobs/queues.hpp"
#include "runtime/shard/topics/events.hpp"

namespace muster::runtime {
namespace {

/// Calls `change(index, key)` for each key that a job has in its present status.
template <class Change>
void for_each_key(State& state, const Job& job, const Change& change) {
  const JobNumber number = job.id.number;
  change(state.by_status, {listing_of(job), job.position, number});
  if (job.status == Status::running) {
    change(state.timers, timer_key(Timer::lease, job.lease.deadline, number));
  } else if (is_reserved(job)) {
    change(state.reserved, {reserved_group(job.queue, job.extras->kept->keeper), job.rank, number});
    change(state.timers, timer_key(Timer::reservation, job.extras->kept->until, number));
  } else if (const Wait& wait = job.extras->wait; wait.at) {
    change(state.timers, timer_key(Timer::at, *wait.at, number));
  } else if (job.status == Status::scheduled || wait.timed) {
    change(state.timers, timer_key(Timer::delay, job.due, number));
  }
  if (job.options.ttl && !is_finished(job.status)) {
    change(state.timers, timer_key(Timer::ttl, job.born + *job.options.ttl, number));
  }
}

void unlist(Turn& turn, Job& job, Queue& queue) {
  for_each_key(turn.state, job, [](Index& index, const IndexKey& key) { index.erase(key); });
  dispatch_leave(turn, queue, job);
}

void list(Turn& turn, Job& job, Queue& queue) {
  for_each_key(turn.state, job, [](Index& index, const IndexKey& key) { index.insert(key); });
  dispatch_enter(turn, queue, job);
}

/// Older versions cannot read them.
void count_in(const Turn& turn, Queue& queue, const auto& count) {
  if (turn.state.header.level >= 3) count(queue.timings.edit());
}

void leave_status(Turn& turn, Job& job, Queue& queue) {
  if (job.status == Status::running)
    count_in(turn, queue, [&](Timings& all) { all.run.observe(turn.now.elapsed - job.due); });
  unlist(turn, job, queue);
  if (job.extras) {
    job.extras.edit().wait = {};
    job.extras.edit().kept = {};
  }
  --queue.counts[job.status];
  --turn.state.header.counts[job.status];
}

/// For a job that will be unfinished afterwards.
void leave_status_to_live(Turn& turn, Job& job, Queue& queue) {
  leave_status(turn, job, queue);
  if (!is_finished(job.status)) return;
  job.born = turn.now.elapsed;
  take_claims(turn, queue, job);
}

/// For a job that ceases to be unfinished.
void leave_line(Turn& turn, Job& job, Queue& queue) {
  drop_claims(turn, queue, job);
  if (*job.extras->before_mailbox) job.extras.edit().before_mailbox = {};
  if (job.extras->timer) end_timer_message(turn, job);
}

/// For a delayed message that is due, and is in no status. It goes behind those that are there.
void join_mailbox(Turn& turn, Job& job, Queue& queue) {
  leave_line(turn, job, queue);
  job.place = turn.next_number();
  take_claims(turn, queue, job);
}

void enter_status(Turn& turn, Job& job, Queue& queue, Status status) {
  job.status = status;
  job.position = is_finished(status) ? turn.next_number() : job.place;
  reserve_for_host(turn, queue, job);
  list(turn, job, queue);
  ++queue.counts[status];
  ++turn.state.header.counts[status];
  queue.used = turn.now.elapsed;
  note_activity(turn, queue);
  if (queue.settings.events_topic) publish_event(turn, queue, job);
}

void enter_queue(Turn& turn, Job& job, Queue& queue, Millis delay,
                 std::optional<WallTime> at = std::nullopt) {
  job.due = turn.now.elapsed + delay;
  if (at > turn.now.wall) job.extras.edit().wait.at = at;
  const bool later = delay > Millis{0} || job.extras->wait.at;
  enter_status(turn, job, queue, later ? Status::scheduled : Status::ready);
  if (!later) ++queue.jobs_in;
}

/// A TTL that is long past has ended in an outage, which may be no more than a wrong clock. However
/// short its queue's retention, the job then stays long enough for someone to redrive it.
Millis extra_retention(const Turn& turn, const Job& job, const Queue& queue, Status outcome) {
  constexpr std::chrono::minutes long_past{1};
  const bool in_outage = outcome == Status::expired && job.options.ttl &&
                         turn.now.elapsed > job.born + *job.options.ttl + long_past;
  if (!in_outage || turn.state.header.level < 3) return Millis{0};
  return std::max(Millis{0}, defaults::retention - retention_of(queue));
}

/// Disque's clients read a job's TTL, and whether it is retried, from the end of its id.
std::uint16_t id_tail(const JobOptions& options) {
  const auto ttl = std::chrono::floor<std::chrono::minutes>(options.ttl.value_or(max_duration));
  const auto minutes = std::min<std::int64_t>(ttl.count(), 0xffff);
  return static_cast<std::uint16_t>(options.lease == Millis{0} ? minutes & ~1 : minutes | 1);
}

}  // namespace

JobId draw_job_id(Turn& turn, const JobOptions& options, std::uint32_t origin,
                  std::optional<ShardId> child_on) {
  const ShardId here = turn.state.shard;
  const ShardId shard = child_on.value_or(here);
  const JobNumber number = turn.next_number();
  // An ask may come back here by way of its queue's home, and takes its place only then.
  const bool stays = shard == here && !(child_on && *options.scheduling->to_actor);
  return {origin, shard, stays ? number : foreign_number(here, number), turn.random.next(),
          id_tail(options)};
}

Job& create_job(Turn& turn, NewJob&& request, const JobId& id) {
  Queue& queue = open_queue(turn, request.queue);
  Job& job = turn.state.jobs.insert(id.number, {});
  job.id = id;
  job.queue = queue.number;
  job.options = std::move(request.options);
  job.created = turn.now.wall;
  job.born = turn.now.elapsed;
  job.body = store_payload(turn, std::move(request.body));
  job.place = is_foreign(id.number) ? turn.next_number() : id.number;
  job.rank = rank_of(job.options.scheduling->priority, queue, job.born);
  list_labels(turn.state, job);
  if (!queue.deletion) set_deleted(turn, queue, false);
  const Scheduling& scheduling = *job.options.scheduling;
  if (*scheduling.to_actor && (job.options.delay > Millis{0} || scheduling.at > turn.now.wall))
    job.extras.edit().before_mailbox = true;
  take_claims(turn, queue, job);
  take_dedup_name(turn, queue, job);
  take_name(turn, queue, job);
  enter_queue(turn, job, queue, job.options.delay, job.options.scheduling->at);
  return job;
}

void replace_job(Turn& turn, Job& job, NewJob&& request) {
  Queue& queue = turn.queue_of(job);
  leave_status(turn, job, queue);
  drop_payload(turn, job.body);
  job.body = store_payload(turn, std::move(request.body));
  job.options.delay = request.options.delay;
  job.options.scheduling.edit().at = request.options.scheduling->at;
  job.born = turn.now.elapsed;
  note(turn, job, Event::Kind::replaced);
  enter_queue(turn, job, queue, job.options.delay, job.options.scheduling->at);
}

void enqueue_job(Turn& turn, Job& job, Millis delay) {
  Queue& queue = turn.queue_of(job);
  leave_status_to_live(turn, job, queue);
  const bool joins = *job.extras->before_mailbox && delay == Millis{0};
  if (joins) join_mailbox(turn, job, queue);
  enter_queue(turn, job, queue, delay);
  if (joins && job.extras->parent) look_for_cycle(turn, job);
}

void suspend_job(Turn& turn, Job& job, Wait wait, std::optional<ElapsedTime> due) {
  Queue& queue = turn.queue_of(job);
  leave_status_to_live(turn, job, queue);
  wait.timed = due.has_value();
  job.extras.edit().wait = std::move(wait);
  job.due = due.value_or(turn.now.elapsed);
  enter_status(turn, job, queue, Status::waiting);
}

void resume_job(Turn& turn, Job& job) {
  Queue& queue = turn.queue_of(job);
  auto kept = job.extras->kept;
  leave_status(turn, job, queue);
  if (kept->router != 0) {
    kept.edit().reserved = true;
    kept.edit().until = turn.now.elapsed + reservation;
    turn.effects.emplace_back(TaskOffered{queue.name, kept->keeper, kept->router, reservation});
  }
  if (kept) job.extras.edit().kept = std::move(kept);
  enter_queue(turn, job, queue, Millis{0});
}

void end_reservation(Turn& turn, Job& job) {
  Queue& queue = turn.queue_of(job);
  unlist(turn, job, queue);
  Kept& kept = job.extras.edit().kept.edit();
  kept.reserved = false;
  if (kept.by_host) note_missed_reservation(queue, kept);
  list(turn, job, queue);
}

void let_through(Turn& turn, Job& job, bool JobExtras::*flag) {
  if (job.status == Status::running) {  // It has gone out in one receive with those before it.
    job.extras.edit().*flag = false;
    return;
  }
  Queue& queue = turn.queue_of(job);
  unlist(turn, job, queue);
  job.extras.edit().*flag = false;
  reserve_for_host(turn, queue, job);
  list(turn, job, queue);
}

void lease_job(Turn& turn, Job& job, JobLease lease) {
  Queue& queue = turn.queue_of(job);
  leave_status(turn, job, queue);
  job.lease = std::move(lease);
  count_in(turn, queue, [&](Timings& all) {
    all.wait.observe(turn.now.elapsed - std::exchange(job.due, turn.now.elapsed));
  });
  enter_status(turn, job, queue, Status::running);
}

void extend_lease(Turn& turn, Job& job, ActiveTime deadline) {
  turn.state.timers.erase(timer_key(Timer::lease, job.lease.deadline, job.id.number));
  job.lease.deadline = deadline;
  turn.state.timers.insert(timer_key(Timer::lease, deadline, job.id.number));
}

void extend_life(Turn& turn, Job& job, Millis ttl) {
  const auto key = [&job] {
    return timer_key(Timer::ttl, job.born + job.options.ttl.value_or(Millis{0}), job.id.number);
  };
  turn.state.timers.erase(key());
  job.options.ttl = ttl;
  turn.state.timers.insert(key());
}

void finish_job(Turn& turn, Job& job, Status outcome, std::string result) {
  Queue& queue = turn.queue_of(job);
  leave_status(turn, job, queue);
  leave_line(turn, job, queue);
  job.due = turn.served() + extra_retention(turn, job, queue, outcome);
  job.finished = turn.now.wall;
  job.result = store_payload(turn, std::move(result));
  enter_status(turn, job, queue, outcome);
  count_in(turn, queue, [outcome](Timings& all) { ++all[outcome]; });
  if (outcome != Status::dead) plan_sweep(turn, queue, job.due + retention_of(queue));
  after_finishing(turn, queue, job);
  turn.effects.emplace_back(JobEnded{job.id});
}

void report_failure(Turn& turn, const Job& job, std::uint32_t attempt) {
  Queue& queue = turn.queue_of(job);
  count_in(turn, queue, [](Timings& all) { ++all.failed_attempts; });
  turn.effects.emplace_back(AttemptFailed{job.id, queue.name, attempt, job.status, job.error});
}

void remove_job(Turn& turn, Job& job) {
  Queue& queue = turn.queue_of(job);
  leave_status(turn, job, queue);
  if (!is_finished(job.status)) {
    leave_line(turn, job, queue);
    turn.effects.emplace_back(JobEnded{job.id});
  }
  drop_name(turn, queue, job);
  before_removing(turn, job);
  drop_payload(turn, job.body);
  drop_payload(turn, job.result);
  unlist_labels(turn.state, job);
  plan_closing(turn, queue);
  note_activity(turn, queue);
  turn.state.jobs.erase(JobNumber{job.id.number});
}

}  // namespace muster::runtime
