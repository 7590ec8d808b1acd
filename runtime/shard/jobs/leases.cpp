#include "runtime/shard/jobs/leases.hpp"

#include <algorithm>

#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"
#include "runtime/model/weight.hpp"
#include "runtime/shard/actors/actors.hpp"
#include "runtime/shard/actors/hosts.hpp"
#include "runtime/shard/actors/runs.hpp"
#include "runtime/shard/actors/spreading.hpp"
#include "runtime/shard/dispatch/claims.hpp"
#include "runtime/shard/dispatch/dispatch.hpp"
#include "runtime/shard/jobs/adding.hpp"
#include "runtime/shard/jobs/history.hpp"
#include "runtime/shard/jobs/life_cycle.hpp"
#include "runtime/shard/jobs/policy.hpp"
#include "runtime/shard/jobs/retries.hpp"
#include "runtime/shard/sqs/messages.hpp"
#include "runtime/shard/tasks/exchange.hpp"
#include "runtime/shard/tasks/waits.hpp"
#include "runtime/shard/topics/topics.hpp"

namespace muster::runtime {
namespace {

/// What a grant counts as beyond its bytes, so that a batch of empty jobs is bounded too.
constexpr std::size_t grant_overhead = 128;

Millis time_left(const Turn& turn, const Job& job) {
  return std::max(Millis{0}, std::chrono::floor<Millis>(job.lease.deadline - turn.now.active));
}

/// Disque's rules for WORKING with a bare id.
std::optional<Error> check_working(Turn& turn, const Job& job) {
  if (is_finished(job.status)) {
    return Error{ErrorCode::no_job, "job " + to_string(job.id) + " has finished"};
  }
  if (job.options.ttl && turn.now.elapsed - job.born > *job.options.ttl / 2) {
    return Error{ErrorCode::too_late, "half of the job's TTL has passed"};
  }
  const std::string obstacle = job.status == Status::running ? "" : obstacle_of(turn.state, job);
  if (obstacle.empty()) return std::nullopt;
  return Error{ErrorCode::stale, "the job is not running, and waits for " + obstacle};
}

/// Leases a job that has been chosen, and adds its grant.
void lend(Turn& turn, Queue& queue, Job& job, const Lease& lease, std::vector<Grant>& grants) {
  const std::uint64_t keeper = lease.with_record->keeper;
  std::optional<Fence> resumes;
  if (const Kept& kept = *job.extras->kept; keeper != 0 && kept.keeper == keeper && !kept.by_host)
    resumes = job.lease.fence;
  start_attempt(turn, job, lease);
  ++queue.jobs_out;
  if (lease.receive) note_receive(turn, job, *lease.receive, grants.size());
  Grant& grant = grants.emplace_back(grant_of(turn, job, static_cast<bool>(lease.receive)));
  if (lease.with_record && job.at_most_once()) grant.at_most_once = true;
  if (lease.with_record && job.extras->is_task) {
    grant.resumption = resume_task(turn, job, resumes);
    turn.granted_bytes += weight(grant.resumption->record.entries);
  }
  // More may be reserved for a host than it takes now.
  if (keeper != 0 && queue.hosts->size() > 1) turn.offers.emplace_back(queue.number, keeper);
}

}  // namespace

Reply apply(Turn& turn, Lease&& lease) {
  const std::uint64_t keeper = lease.with_record->keeper;
  std::vector<Queue*> queues;
  for (const std::string& name : lease.queues) {
    const Queue* queue = turn.state.find_queue(name);
    if (queue == nullptr) continue;
    note_lease(turn, *queue, keeper);
    if (fetchable(turn.state, *queue) > 0 || (keeper != 0 && queue->aside > 0))
      queues.push_back(turn.state.queues.edit(queue->number));
  }
  Leased leased;
  std::vector<Grant>& grants = leased.grants;
  std::uint32_t wanted = lease.count;
  Offers offers = *lease.offers;
  if (offers.capacity.empty()) offers.capacity = offers.free;
  const std::size_t byte_limit =
      std::min(turn.granted_bytes + limits::reply_bytes, limits::response_bytes);
  const auto is_full = [&] {
    return wanted == 0 || grants.size() == limits::jobs_per_reply ||
           turn.granted_bytes >= byte_limit;
  };
  for (bool found = true; std::exchange(found, false) && turn.budget.allows(Share::leases);) {
    for (Queue* queue : queues) {
      if (is_full()) return leased;
      const auto number = choose_job(turn, *queue, offers, keeper);
      if (!number) continue;
      Job& job = charged(turn.state, turn.state.jobs.edit_at(*number));
      const Scheduling& names = *job.options.scheduling;
      lend(turn, *queue, job, lease, grants);
      if (lease.with_state && !names.key.empty()) {
        declare_actors(turn, *queue);
        grants.back().state = state_for(turn, job, keeper);
        const std::size_t room = limits::jobs_per_reply - grants.size();
        grant_run(turn, job, std::min<std::size_t>(lease.with_state->run - 1, room), byte_limit,
                  grants);
      }
      if (!offers.free.empty()) offers.free = subtract(offers.free, names.needs);
      --wanted;
      if (lease.receive) {
        const std::size_t most = std::min<std::size_t>(wanted, limits::messages_per_receive - 1);
        for (const JobNumber next : run_to_receive(turn.state, job, most)) {
          Job& message = turn.state.jobs.edit_at(next);
          if (is_full() || !limit_reached(turn.state, *queue, message).empty()) break;
          lend(turn, *queue, message, lease, grants);
          --wanted;
        }
      }
      found = true;
    }
  }
  return leased;
}

Reply apply(Turn& turn, Heartbeat&& heartbeat) {
  auto found = find_held(turn, heartbeat.job);
  if (!found) return found.error();
  Job& job = **found;
  if (!heartbeat.job.fence) {
    if (auto refusal = check_working(turn, job)) return *refusal;
  }
  if (job.status != Status::running) {
    start_attempt(turn, job, {.duration = heartbeat.duration, .fenced = false});
  } else {
    job.lease.duration = heartbeat.duration.value_or(job.lease.duration);
    extend_lease(turn, job, std::min(turn.now.active + job.lease.duration, job.lease.limit));
  }
  if (heartbeat.progress) job.progress = clip(*heartbeat.progress, limits::progress_bytes);
  return Renewed{time_left(turn, job), job.at_most_once()};
}

Reply apply(Turn& turn, Finish&& finish) {
  const Job* known = turn.state.find_job(finish.job.id);
  if (known != nullptr && succeeded_with(*known, finish.job)) return Done{};
  auto job = find_held(turn, finish.job);
  if (!job) return job.error();
  if (auto refusal = finish.change ? check_change(turn.state, **job, *finish.change) : std::nullopt)
    return *refusal;
  handle_message(turn, **job, std::move(finish.change));
  finish_job(turn, **job, Status::succeeded, std::move(finish.result));
  for (NewJob& next : finish.follow_ups) add_follow_up(turn, follow_up_of(**job, std::move(next)));
  for (AddRecord& record : finish.records) emit(turn, std::move(record));
  if (finish.next) continue_run(turn, **job, *finish.next);
  return Done{};
}

Reply apply(Turn& turn, Release&& release) {
  auto found = find_held(turn, release.job);
  if (!found) return found.error();
  Job& job = **found;
  ++job.tally.releases;
  if (job.at_most_once() && !release.undelivered) {
    end_attempt(turn, job, Event::Kind::released,
                "handed back after delivery, and runs at most once", std::nullopt);
  } else {
    note_attempt(turn, job, Event::Kind::released);
    --job.attempt;
    enqueue_job(turn, job, release.delay);
  }
  return Done{};
}

Grant grant_of(Turn& turn, const Job& job, bool as_message) {
  const Task* task = turn.state.find_task(job);
  Grant grant{.id = job.id,
              .fence = job.lease.fence,
              .queue = turn.state.queues.at(job.queue).name,
              .body = turn.state.read(job.body),
              .attempt = job.attempt,
              .lease = time_left(turn, job),
              .tally = job.tally,
              .scheduling = job.options.scheduling,
              .trace = job.options.trace,
              .steps = task != nullptr ? task->steps : 0,
              .round = task != nullptr ? task->round : 0};
  turn.granted_bytes += grant.body.size() + grant.queue.size() + grant_overhead;
  if (as_message) {
    grant.message = message_of(job);
    turn.granted_bytes += grant.message->weight();
  }
  return grant;
}

std::optional<Error> check_holder(const Job& job, const JobRef& ref) {
  const bool running = job.status == Status::running;
  if (ref.fence ? running && ref.fence == job.lease.fence : !running || !job.lease.fenced) {
    return std::nullopt;
  }
  if (job.status == Status::cancelled && ref.fence == job.lease.fence && ref.fence != Fence{})
    return Error{ErrorCode::cancelled, "job " + to_string(job.id) + " is cancelled: " + job.error};
  const std::string why = !running    ? std::string{"it is "}.append(name(job.status))
                          : ref.fence ? "it runs under another lease"
                                      : "it runs under a lease, so its token is needed";
  return Error{ErrorCode::stale, "not the holder of job " + to_string(job.id) + ": " + why};
}

Result<Job*> find_held(Turn& turn, const JobRef& ref) {
  Job* job = turn.edit_job(ref.id);
  if (job == nullptr) return Error{ErrorCode::no_job, "no such job"};
  if (auto refusal = check_holder(*job, ref)) return *refusal;
  return job;
}

Result<const Job*> find_held(State& state, const JobRef& ref) {
  if (!ref.fence) return bare_id_error();
  const Job* job = state.find_job(ref.id);
  if (job == nullptr) return Error{ErrorCode::no_job, "no such job"};
  if (auto refusal = check_holder(*job, ref)) return *refusal;
  return job;
}

bool succeeded_with(const Job& job, const JobRef& ref) {
  return job.status == Status::succeeded && ref.fence == job.lease.fence && ref.fence != Fence{};
}

void start_attempt(Turn& turn, Job& job, const Lease& terms, std::optional<Fence> of_run) {
  const Queue& queue = turn.queue_of(job);
  Millis lease = terms.duration.value_or(lease_of(job, queue));
  const Millis max_run = max_run_of(job, queue, lease);
  if (lease == Millis{0}) lease = max_run;
  ++job.attempt;
  if (!turn.state.takes_steps(job)) job.progress.clear();  // A task goes on from where it was.
  lease_job(turn, job,
            {.fence = of_run ? *of_run : Fence{++turn.state.header.last_fence},
             .fenced = terms.fenced,
             .duration = lease,
             .deadline = turn.now.active + std::min(lease, max_run),
             .limit = turn.now.active + max_run,
             .started = turn.moment(),
             .worker = std::string{clip(terms.worker, limits::worker_bytes)}});
}

std::string obstacle_of(State& state, const Job& job) {
  if (job.status == Status::waiting) return describe_wait(state, job);
  const Queue& queue = state.queues.at(job.queue);
  if (*job.extras->behind_needs) {
    return "room among its queue's ready jobs, which have " +
           std::to_string(limits::kinds_of_needs) + " other NEEDS";
  }
  return is_held_back(job) && !is_reserved(job) ? held_back_by(state, queue, job)
                                                : limit_reached(state, queue, job);
}

}  // namespace muster::runtime
