#include "runtime/shard/jobs/retries.hpp"

#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"
#include "runtime/shard/actors/runs.hpp"
#include "runtime/shard/dispatch/claims.hpp"
#include "runtime/shard/jobs/history.hpp"
#include "runtime/shard/jobs/leases.hpp"
#include "runtime/shard/jobs/life_cycle.hpp"
#include "runtime/shard/jobs/payloads.hpp"
#include "runtime/shard/jobs/policy.hpp"
#include "runtime/shard/sqs/moves.hpp"
#include "runtime/shard/tasks/cleanup.hpp"
#include "runtime/shard/tasks/exchange.hpp"
#include "runtime/shard/tasks/step_rows.hpp"

namespace muster::runtime {
namespace {

/// As in Disque, while a queue's input is paused its timers put a job off for one more lease.
Millis pause_delay(const Job& job, const Queue& queue) {
  return queue.pause.in ? lease_of(job, queue) : Millis{0};
}

/// A message has few attempts, and must not lose them to workers that die of something else. Those
/// that died with the same worker come back at different times, in case one of them is the cause.
void lapse_message(Turn& turn, Job& job, Millis delay) {
  constexpr std::string_view error = "the lease lapsed";
  constexpr Millis spread{500};
  const std::uint32_t lapses = job.tally.lapses % defaults::actor_lapses;
  if (lapses == 0) return end_attempt(turn, job, Event::Kind::lapsed, error, std::nullopt);
  const Millis jitter{turn.random.below((lapses - 1) * spread.count() + 1)};
  retry_for_free(turn, job, error, delay + jitter, Event::Kind::lapsed);
}

void park(Turn& turn, Job& job, std::string_view reason) {
  job.error = clip(reason, limits::error_bytes);
  note_attempt(turn, job, Event::Kind::parked, reason);
  suspend_job(turn, job, {Wait::For::redrive});
  report_failure(turn, job, job.attempt--);
}

}  // namespace

Reply apply(Turn& turn, Fail&& fail) {
  auto found = find_held(turn, fail.job);
  if (!found) return found.error();
  Job& job = **found;
  if (const Task* task = turn.state.find_task(job); task != nullptr && (fail.steps || task->blamed))
    turn.state.tasks.edit_at(job.id.number).blamed = std::move(fail.steps);
  if (fail.park) {
    park(turn, job, fail.error);
    return job.status;
  }
  ++(fail.crashed ? job.tally.crashes : job.tally.failures);
  std::optional<Millis> retry_after;
  if (!fail.fatal) {
    retry_after = fail.delay
                      ? *fail.delay
                      : backoff_of(job.options, turn.queue_of(job), job.attempt, turn.random);
  }
  end_attempt(turn, job, fail.crashed ? Event::Kind::crashed : Event::Kind::failed, fail.error,
              retry_after);
  return job.status;
}

Reply apply(Turn& turn, Rewind&& rewind) {
  return runtime::apply(turn, Redrive{.job = rewind.job, .step = std::move(rewind.step)});
}

Reply apply(Turn& turn, Redrive&& redrive) {
  Job* job = turn.edit_job(redrive.job);
  if (job == nullptr) return Error{ErrorCode::no_job, "no such job"};
  if (auto refusal = check_redrive(turn.state, *job)) return *refusal;
  std::optional<StepNumber> from;
  if (const auto& name = redrive.step) {
    auto& numbers = turn.state.step_numbers;
    const StepNumber* step = numbers.find(step_key(job->id.number, Names::steps, *name));
    if (step == nullptr)
      return Error{ErrorCode::invalid, "the job has no step '" + printable(*name) + "'"};
    // An undo may come just before its step. Kept, it would undo the old round and not the new one.
    const StepNumber* undo = numbers.find(step_key(job->id.number, Names::undos, *name));
    from = undo != nullptr ? std::min(*step, *undo) : *step;
  }
  if (redrive.body) {
    if (turn.low_on_space) return no_space_error();
    drop_payload(turn, std::exchange(job->body, store_payload(turn, std::move(*redrive.body))));
  }
  redrive_job(turn, *job, from, redrive.body ? "with a new body" : "");
  return Count{1};
}

void end_attempt(Turn& turn, Job& job, Event::Kind how, std::string_view error,
                 std::optional<Millis> retry_after) {
  job.error = clip(error, limits::error_bytes);
  note_attempt(turn, job, how, error);
  // A message must not reach the dead-letter queue before the earlier ones of its FIFO batch.
  if (retry_after &&
      (job.attempt < attempts_of(job, turn.queue_of(job)) || job.extras->behind_key)) {
    enqueue_job(turn, job, *retry_after);
  } else if (!move_to_dead_letters(turn, job)) {
    finish_job(turn, job, Status::dead);
  }
  report_failure(turn, job, job.attempt);
}

void retry_for_free(Turn& turn, Job& job, std::string_view error, Millis delay, Event::Kind how) {
  job.error = clip(error, limits::error_bytes);
  note_attempt(turn, job, how, error);
  enqueue_job(turn, job, delay);
  report_failure(turn, job, job.attempt--);
}

void lapse(Turn& turn, Job& job) {
  ++job.tally.lapses;
  const bool ran_too_long = job.lease.deadline == job.lease.limit;
  const Queue& queue = turn.queue_of(job);
  if (*queue.settings.actors) suspect_run(turn, job);
  if (*queue.settings.actors && !ran_too_long && !job.options.attempts && !job.at_most_once()) {
    lapse_message(turn, job, pause_delay(job, queue));
  } else {
    end_attempt(turn, job, Event::Kind::lapsed,
                ran_too_long ? "the attempt reached its max-run" : "the lease lapsed",
                pause_delay(job, queue));
  }
  if (!is_finished(job.status)) ++job.tally.additional_deliveries;
}

void wake(Turn& turn, Job& job) {
  if (job.status != Status::scheduled) return resume_job(turn, job);
  enqueue_job(turn, job, pause_delay(job, turn.queue_of(job)));
}

std::optional<Error> check_redrive(State& state, const Job& job) {
  const auto because = [](const std::string& why) {
    return Error{ErrorCode::invalid, "the job cannot be redriven: " + why};
  };
  if (job.extras->wait.what == Wait::For::redrive) return std::nullopt;
  if (!can_be_redriven(state, job.status)) return because("it is " + std::string{name(job.status)});
  if (const Task* task = state.find_task(job)) {
    if (task->undoing) return because("its undos are still running");
    if (task->unwinding) return because("its children are still being stopped and undone");
  }
  const Scheduling& names = *job.options.scheduling;
  const Queue& queue = state.queues.at(job.queue);
  const ShardId part = part_of_key(names.affinity(), queue.settings.width());
  if (!names.affinity().empty() && shard_of_queue(queue.name, state.shards, part) != state.shard)
    return because("its queue has been widened, and its key or name is on another shard now");
  if (names.unique.empty()) return std::nullopt;
  const auto holder = find_duplicate(state, queue.name, names);
  if (!holder) return std::nullopt;
  return because("job " + to_string(*holder) + " has its UNIQUE name now");
}

void redrive_job(Turn& turn, Job& job, std::optional<StepNumber> from, std::string_view how) {
  if (is_finished(job.status)) note_outcome(turn, job);
  note(turn, job, Event::Kind::redriven, how);
  job.attempt = 0;
  if (!job.extras->is_task) return enqueue_job(turn, job);
  Task& task = turn.state.tasks.edit_at(job.id.number);
  ++task.life;
  pardon_steps(turn.state, job, task);
  // What has been undone must be done again, or the task would go on as if it still held.
  if (const auto undone = std::exchange(task.first_undone, std::nullopt))
    from = std::min(from.value_or(*undone), *undone);
  if (!from) return enqueue_job(turn, job);
  ++task.round;
  task.forget_from = from;
  task.failing_fast = false;
  std::erase_if(task.undos, [&](StepNumber undo) { return undo >= from; });
  suspend_job(turn, job, {Wait::For::rewind});
  run_cleanup(turn, task);
}

}  // namespace muster::runtime
