#pragma once

// The only code that changes a job's status. A status determines the job's index entries, timers,
// claims and share of the counts, and they all move with it here, so none can outlive its reason.

#include <string>

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

/// The id of a job that is yet to be made, here; or of a child, on the shard that is given.
JobId draw_job_id(Turn& turn, const JobOptions& options, std::uint32_t origin,
                  std::optional<ShardId> child_on = {});

/// Adds a job that has passed every check.
Job& create_job(Turn& turn, NewJob&& request, const JobId& id);

/// Gives a job that has not started the body and the delay of `request`.
void replace_job(Turn& turn, Job& job, NewJob&& request);

/// Makes a job ready, at its original place in its queue, now or after a delay. It may have
/// finished: its TTL then starts again, and no other job may have its UNIQUE name.
void enqueue_job(Turn& turn, Job& job, Millis delay = Millis{0});

/// Has a job wait, at most until `due` if that is set. It may have finished, as above.
void suspend_job(Turn& turn, Job& job, Wait wait, std::optional<ElapsedTime> due = {});

/// Makes a waiting task ready. If a worker keeps its handler, it is first reserved for that one.
void resume_job(Turn& turn, Job& job);
/// Any worker may now take it.
void end_reservation(Turn& turn, Job& job);

/// Clears one of the flags that hold an unfinished job back.
void let_through(Turn& turn, Job& job, bool JobExtras::*flag);

/// Makes a job that is ready or scheduled run under `lease`.
void lease_job(Turn& turn, Job& job, JobLease lease);
void extend_lease(Turn& turn, Job& job, ActiveTime deadline);
/// Gives an unfinished job that has a TTL another.
void extend_life(Turn& turn, Job& job, Millis ttl);

/// Gives an unfinished job its outcome.
void finish_job(Turn& turn, Job& job, Status outcome, std::string result = {});

/// Counts a failed attempt, of the job or of a step, and has it logged with the job's error.
void report_failure(Turn& turn, const Job& job, std::uint32_t attempt);

/// Forgets a job. `job` dangles afterwards.
void remove_job(Turn& turn, Job& job);

}  // namespace muster::runtime
