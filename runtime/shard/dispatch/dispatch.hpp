#pragma once

// Which ready job runs next.
//
// Most jobs are *plain*: they go out in the order of `State::by_status`, and cost nothing here. One
// with a priority, a tenant or needs stands in a *lane*, which holds one tenant's jobs with the
// same needs, best first. For each *kind* of needs, a rotation lists the tenants that have such a
// lane and are within their limits, in the order of their turns. A job behind a key or a debounced
// job is in neither. So a lease looks at one job of each kind, however many are held back.
//
// That makes a lease cost as much as there are kinds, so their number has a limit. An add past it
// is refused, but a job that wakes, or follows from another, cannot be. It waits in the queue's
// *overflow* until a kind has run out of jobs.
//
// A task that wakes while a worker keeps its handler is *reserved* for that worker for a moment. It
// is in no lane meanwhile, and so holds up no other job.

#include <optional>
#include <string>

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

inline bool is_reserved(const Job& job) { return job.extras->kept->reserved; }

inline bool is_held_back(const Job& job) {
  return job.extras &&
         (job.extras->behind_key || job.extras->behind_debounced || *job.extras->behind_needs ||
          *job.extras->before_mailbox || is_reserved(job));
}

inline bool needs_lane(const Job& job) {
  const Scheduling& scheduling = *job.options.scheduling;
  return scheduling.priority != 0 || !scheduling.tenant.empty() || !scheduling.needs.empty();
}

inline bool is_plain(const Job& job) { return !needs_lane(job) && !is_held_back(job); }

/// The group of `State::by_status` that lists a job.
inline std::uint64_t listing_of(const Job& job) {
  return job.status == Status::ready && !is_plain(job) ? aside_group(job.queue)
                                                       : status_group(job.queue, job.status);
}

/// Lower goes first. All jobs age alike, so a priority amounts to a fixed head start, and ranks
/// never need updating.
std::uint64_t rank_of(std::int32_t priority, const Queue& queue, ElapsedTime now);

/// Whether a job with these needs would be one kind too many.
bool exceeds_kinds(const Queue& queue, const Resources& needs);

// For life_cycle.cpp, as a job enters or leaves its status. Entering `running` starts an attempt.
void dispatch_enter(Turn& turn, Queue& queue, Job& job);
void dispatch_leave(Turn& turn, Queue& queue, Job& job);

/// The job that a worker with these offers gets now. `keeper` is zero unless it is one.
std::optional<JobNumber> choose_job(Turn& turn, Queue& queue, const Offers& offers,
                                    std::uint64_t keeper);

Supply supply_of(State& state, const std::string& queue, const Offers& offers);
/// How many jobs could start now, given workers that offer enough. It may be too high.
std::uint64_t fetchable(const State& state, const Queue& queue);

/// The limit, if any, that keeps a job from starting, in words for people.
std::string limit_reached(State& state, const Queue& queue, const Job& job);

/// After a queue's limits have changed.
void apply_limits(Turn& turn, Queue& queue);
// The timers of a queue and of a tenant. The first returns how much of `budget` it has used.
std::uint32_t review_limits(Turn& turn, Queue& queue, std::uint32_t budget);
void review_tenant(Turn& turn, std::uint64_t tenant);

}  // namespace muster::runtime
