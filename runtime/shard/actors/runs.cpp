#include "runtime/shard/actors/runs.hpp"

#include <algorithm>

#include "runtime/model/limits.hpp"
#include "runtime/shard/dispatch/claims.hpp"
#include "runtime/shard/dispatch/dispatch.hpp"
#include "runtime/shard/jobs/leases.hpp"

namespace muster::runtime {
namespace {

std::string line_of(State& state, const Job& job) {
  return claim_key(ClaimKind::key, state.queues.at(job.queue).name, job.options.scheduling->key);
}

/// The job must need nothing that only a fetch of its own would bring.
bool may_go_along(const Job& job, const Job& before) {
  const Scheduling& names = *job.options.scheduling;
  return job.status == Status::ready && !job.extras->is_task && names.debounce.empty() &&
         names.needs.empty() && names.tenant == before.options.scheduling->tenant;
}

/// A worker runs a job of its run before that has started, so it must not be one that is withdrawn
/// while it waits.
bool may_follow(const Job& job, const Job& before) {
  return may_go_along(job, before) && !job.extras->timer && !job.at_most_once() &&
         job.tally.lapses == 0 && !job.options.ttl;
}

bool has_rate_limit(const Queue& queue) {
  return queue.settings.rate.value_or(Rate{}).count > 0 ||
         queue.settings.tenant_rate.value_or(Rate{}).count > 0;
}

}  // namespace

void grant_run(Turn& turn, const Job& first, std::size_t most, std::size_t byte_limit,
               std::vector<Grant>& grants) {
  State& state = turn.state;
  const std::string key = line_of(state, first);
  const Claim& line = state.claims.at(key);
  if (line.suspects) {
    auto& suspects = state.claims.edit_at(key).suspects;
    if (--suspects.edit() == 0) suspects = {};
    return;
  }
  if (line.behind == 0 || most == 0 || has_rate_limit(state.queues.at(first.queue))) return;
  // Reading ahead for a job that cannot follow would make a line of them cost its square.
  if (!may_follow(state.jobs.at(state.waiting.front(line.group).item), first)) return;
  const Millis lease = grants.back().lease;
  for (const IndexKey& place : state.waiting.read(line.group, 0, most)) {
    if (turn.granted_bytes >= byte_limit || !turn.budget.allows(Share::leases)) return;
    const Job& job = charged(state, state.jobs.at(place.item));
    if (!may_follow(job, first)) return;
    Grant& grant = grants.emplace_back(grant_of(turn, job, false));
    grant.fence = first.lease.fence;
    grant.lease = lease;
    ++grant.attempt;
    grant.state = GrantedState{.follows = true};
  }
}

std::vector<JobNumber> run_to_receive(State& state, const Job& first, std::size_t most) {
  const Queue& queue = state.queues.at(first.queue);
  if (state.header.level < 3 || !queue.declared->fifo || *queue.settings.actors ||
      first.options.scheduling->key.empty() || most == 0)
    return {};
  const Claim& line = state.claims.at(line_of(state, first));
  if (line.behind == 0) return {};
  std::vector<JobNumber> run;
  for (const IndexKey& place : state.waiting.read(line.group, 0, most)) {
    const Job& job = charged(state, state.jobs.at(place.item));
    if (!may_go_along(job, first)) break;
    run.push_back(place.item);
  }
  return run;
}

void continue_run(Turn& turn, const Job& finished, const JobId& next) {
  const std::string& key = finished.options.scheduling->key;
  Job* job = key.empty() ? nullptr : turn.edit_job(next);
  if (job == nullptr || job->queue != finished.queue || job->options.scheduling->key != key) return;
  Queue& queue = turn.queue_of(*job);
  if (job->extras->behind_key || job->status != Status::ready || job->at_most_once() ||
      !job->options.scheduling->debounce.empty() || job->lease.fence >= finished.lease.fence ||
      queue.pause.out || !obstacle_of(turn.state, *job).empty()) {
    return;
  }
  start_attempt(turn, *job, {.duration = finished.lease.duration, .worker = finished.lease.worker},
                finished.lease.fence);
  ++queue.jobs_out;
}

void suspect_run(Turn& turn, const Job& job) {
  if (job.options.scheduling->key.empty()) return;
  Claim& line = turn.state.claims.edit_at(line_of(turn.state, job));
  line.suspects = static_cast<std::uint32_t>(std::min<std::uint64_t>(line.behind + 1, limits::run));
}

}  // namespace muster::runtime
