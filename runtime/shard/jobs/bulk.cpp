#include "runtime/shard/jobs/bulk.hpp"

#include "runtime/shard/jobs/endings.hpp"
#include "runtime/shard/jobs/finding.hpp"
#include "runtime/shard/jobs/history.hpp"
#include "runtime/shard/jobs/leases.hpp"
#include "runtime/shard/jobs/life_cycle.hpp"
#include "runtime/shard/jobs/retries.hpp"

namespace muster::runtime {
namespace {

using Action = Bulk::Action;

/// A token always speaks for a job's holder. A bare id does in these actions, and in the others for
/// an operator.
bool speaks_for_holder(Action action, const JobRef& ref) {
  return ref.fence || action == Action::acknowledge || action == Action::nack ||
         action == Action::enqueue;
}

bool acknowledge(Turn& turn, Job& job) {
  if (is_finished(job.status)) return false;
  // If it is not running, its last holder must not take the success for its own.
  if (job.status != Status::running) job.lease = {};
  finish_job(turn, job, Status::succeeded);
  return true;
}

bool can_requeue(const Job& job) {
  return !job.at_most_once() && (job.status == Status::running || job.status == Status::scheduled);
}

bool nack(Turn& turn, Job& job) {
  if (!can_requeue(job)) return false;
  ++job.tally.nacks;
  job.status == Status::running
      ? end_attempt(turn, job, Event::Kind::failed, "handed back by NACK", Millis{0})
      : enqueue_job(turn, job);
  return true;
}

/// It undoes DEQUEUE, so it uses no attempt: the pair must not kill a job.
bool enqueue(Turn& turn, Job& job) {
  if (!can_requeue(job)) return false;
  const bool was_delivered = job.status == Status::running || job.attempt > 0;
  if (was_delivered || turn.state.header.level < 3) ++job.tally.additional_deliveries;
  if (job.status == Status::running) {
    note_attempt(turn, job, Event::Kind::released);
    --job.attempt;
  }
  enqueue_job(turn, job);
  return true;
}

/// Returns whether the action applied to the job.
bool act(Turn& turn, Job& job, Action action) {
  switch (action) {
    case Action::acknowledge: return acknowledge(turn, job);
    case Action::nack: return nack(turn, job);
    case Action::enqueue: return enqueue(turn, job);
    case Action::dequeue:
      if (job.status != Status::ready || !obstacle_of(turn.state, job).empty()) return false;
      start_attempt(turn, job, {.fenced = false});
      return true;
    case Action::remove: remove_job(turn, job); return true;
    case Action::redrive:
      if (check_redrive(turn.state, job)) return false;
      redrive_job(turn, job);
      return true;
    case Action::cancel:
      return !is_finished(job.status) && cancel_job(turn, job, "cancelled on request");
  }
  return false;
}

}  // namespace

Reply apply(Turn& turn, Bulk&& bulk) {
  for (const JobRef& ref : bulk.jobs) {
    const Job* job = speaks_for_holder(bulk.action, ref) ? turn.state.find_job(ref.id) : nullptr;
    if (job == nullptr || (bulk.action == Action::acknowledge && succeeded_with(*job, ref)))
      continue;
    if (auto refusal = check_holder(*job, ref)) return *refusal;
  }
  Count count;
  for (const JobRef& ref : bulk.jobs) {
    Job* job = turn.edit_job(ref.id);
    if (job == nullptr ||
        (bulk.only_if && !passes(*job, bulk.only_if->statuses, bulk.only_if->filter)))
      continue;
    if (act(turn, *job, bulk.action)) ++count.jobs;
  }
  return count;
}

}  // namespace muster::runtime
