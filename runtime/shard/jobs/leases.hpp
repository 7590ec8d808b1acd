#pragma once

// Lending jobs to workers, and checking that whoever speaks for a job is its holder.

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

Reply apply(Turn& turn, Lease&& lease);
Reply apply(Turn& turn, Heartbeat&& heartbeat);
Reply apply(Turn& turn, Finish&& finish);
Reply apply(Turn& turn, Release&& release);

/// What the holder of a running job is told. It counts towards `Turn::granted_bytes`.
Grant grant_of(Turn& turn, const Job& job, bool as_message);

/// STALE if `ref` is a token of another lease than the job's current one, or the bare id of a job
/// that runs under a fenced lease. CANCELLED if the job was cancelled under that token.
std::optional<Error> check_holder(const Job& job, const JobRef& ref);

/// The job that `ref` may speak for, or NOJOB or STALE.
Result<Job*> find_held(Turn& turn, const JobRef& ref);
/// The same for a query, which needs a token.
Result<const Job*> find_held(State& state, const JobRef& ref);

/// Whether `ref` is the token that made the job succeed.
bool succeeded_with(const Job& job, const JobRef& ref);

/// Starts an attempt under a new fence, or that of its run. Unless `terms` has a duration, the
/// lease is the job's own.
void start_attempt(Turn& turn, Job& job, const Lease& terms, std::optional<Fence> of_run = {});

/// The wait, key or limit that forbids an unfinished job to start even out of turn, in words for
/// people; empty if there is none.
std::string obstacle_of(State& state, const Job& job);

}  // namespace muster::runtime
