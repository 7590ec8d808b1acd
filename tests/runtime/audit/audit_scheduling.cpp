// Claims, tenants and lanes are exactly what the jobs imply.

#include <algorithm>

#include "runtime/shard/dispatch/claims.hpp"
#include "runtime/shard/dispatch/dispatch.hpp"
#include "runtime/shard/dispatch/tenants.hpp"
#include "tests/runtime/audit/auditor.hpp"

namespace muster::runtime::test {
namespace {

void audit_names(Auditor& auditor) {
  std::map<QueueNumber, std::uint64_t> named;
  for (const auto& [number, job] : auditor.jobs) {
    const auto& name = job.options.scheduling->name;
    if (!name) continue;
    const std::string key = claim_key(ClaimKind::name, auditor.queues.at(job.queue).name, *name);
    Auditor::check(auditor.take<Claim>('k', key).holder == job.id, "one job has a NAME");
    ++named[job.queue];
  }
  for (const auto& [number, queue] : auditor.queues)
    Auditor::check(*queue.named == named[number], "a queue counts its named jobs");
}

void audit_claims(Auditor& auditor) {
  std::map<std::string, std::vector<const Job*>> claimants;
  for (const auto& [number, job] : auditor.jobs) {
    const Scheduling& names = *job.options.scheduling;
    const std::string& queue = auditor.queues.at(job.queue).name;
    const bool is_received = job.extras->behind_key && job.options.message->receipt &&
                             *job.options.message->receipt == job.lease.fence;
    Auditor::check(!is_held_back(job) ||
                       (!is_finished(job.status) && (job.status != Status::running || is_received)),
                   "a job that is held back has not finished, and only a receive has started it");
    if (is_finished(job.status)) continue;
    if (!names.key.empty()) claimants[claim_key(line_kind(job), queue, names.key)].push_back(&job);
    if (!names.unique.empty())
      claimants[claim_key(ClaimKind::unique, queue, names.unique)].push_back(&job);
    const std::string debounce = claim_key(ClaimKind::debounce, queue, names.debounce);
    if (job.extras->behind_debounced) {
      Auditor::check(auditor.take<Claim>('k', debounce).successor == number,
                     "a successor is known");
    }
  }
  for (const auto& [key, jobs] : claimants) {
    const auto claim = auditor.take<Claim>('k', key);
    Auditor::check(claim.behind + 1 == jobs.size(), "a claim counts its jobs");
    for (const Job* job : jobs) {
      if (job->id == claim.holder) {
        Auditor::check(key[0] != 'k' || !job->extras->behind_key,
                       "a key's holder is not behind it");
      } else {
        Auditor::check(job->extras->behind_key, "one job holds a claim");
        auditor.expect('l', IndexKey{claim.group, job->place, job->id.number});
      }
    }
  }
  const auto claims = auditor.rows<Claim>('k');
  for (const auto& [key, claim] : claims) {
    if (key[0] != static_cast<char>(ClaimKind::debounce)) continue;
    auditor.expect('k', key);
    const Job& holder = auditor.jobs.at(claim.holder.number);
    Auditor::check(
        !is_finished(holder.status) && !holder.extras->behind_debounced &&
            (claim.successor == 0 || auditor.jobs.at(claim.successor).extras->behind_debounced),
        "a debounce name has its jobs");
    Auditor::check(claim.successor == 0 || !holder.extras->behind_key,
                   "no jobs wait for each other in a circle");
  }
  for (const IndexKey& timer : auditor.group('t', static_cast<std::uint64_t>(Timer::dedup))) {
    auditor.expect('t', timer);
    // Its claim may have been deleted with its queue.
    const auto key = auditor.take<std::string>('b', timer.item);
    const auto claim = claims.find(key);
    if (claim != claims.end() && (!claim->second.timer || *claim->second.timer == timer.item))
      auditor.expect('k', key);
  }
}

struct Share {
  std::map<Resources, std::vector<const Job*>> lanes;
  std::uint32_t running = 0;
};

/// Adds the tenant's jobs to `kinds`.
void audit_tenant(Auditor& auditor, const Queue& queue, const Tenant& tenant, const Share& share,
                  std::vector<NeedsKind>& kinds) {
  Auditor::check(tenant.running == share.running && tenant.lanes.size() == share.lanes.size(),
                 "a tenant's counts match its jobs");
  Auditor::check(
      tenant.running > 0 || !tenant.lanes.empty() || tenant.review_at || tenant.own_limits,
      "a tenant has a reason to exist");
  if (tenant.own_limits)
    auditor.expect('l', IndexKey{own_limits_group(queue.number), tenant.number, 0});
  auditor.expect_timer(Timer::tenant, tenant.review_at, tenant.number);
  if (tenant.limited_since != 0) {
    auditor.expect('l', IndexKey{queue.number, tenant.limited_since, tenant.number});
    Auditor::check(at_concurrency_limit(tenant, queue) || tenant.review_at ||
                       tenant.limited_since < queue.limits_since,
                   "something will end a tenant's limit");
  }
  for (const Lane& lane : tenant.lanes) {
    const auto kind = std::ranges::find(kinds, lane.kind, &NeedsKind::number);
    Auditor::check(kind != kinds.end(), "a lane has a kind");
    const std::vector<const Job*>& jobs = share.lanes.at(kind->needs);
    Auditor::check(lane.jobs == jobs.size(), "a lane counts its jobs");
    for (const Job* job : jobs)
      auditor.expect('l', IndexKey{lane.number, job->rank, job->id.number});
    kind->jobs += lane.jobs;
    if (tenant.limited_since != 0) continue;
    kind->open += lane.jobs;
    auditor.expect('l', IndexKey{lane.kind, tenant.turn, tenant.number});
  }
}

void audit_dispatch(Auditor& auditor, const Queue& queue,
                    const std::map<std::uint64_t, Tenant>& tenants) {
  std::map<std::string, Share> shares;
  std::uint64_t aside = 0;
  std::uint64_t overflow = 0;
  for (const auto& [number, job] : auditor.jobs) {
    if (job.queue != queue.number) continue;
    const Scheduling& scheduling = *job.options.scheduling;
    if (job.status == Status::running && !scheduling.tenant.empty())
      ++shares[scheduling.tenant].running;
    if (job.status != Status::ready || is_plain(job)) continue;
    ++aside;
    if (*job.extras->behind_needs) {
      ++overflow;
      auditor.expect('l', IndexKey{overflow_group(queue.number), job.place, number});
    }
    if (!is_held_back(job)) shares[scheduling.tenant].lanes[scheduling.needs].push_back(&job);
  }
  std::vector<NeedsKind> kinds;
  for (const NeedsKind& kind : queue.kinds) kinds.push_back({kind.number, kind.needs});
  std::uint64_t count = 0;
  for (const auto& [number, tenant] : tenants) {
    if (tenant.queue != queue.number) continue;
    ++count;
    Auditor::check(
        auditor.take<std::uint64_t>('f', key_in_queue(queue.number, tenant.name)) == number,
        "a tenant is found by its name");
    audit_tenant(auditor, queue, tenant, shares[tenant.name], kinds);
    shares.erase(tenant.name);
  }
  Auditor::check(shares.empty() && count == queue.tenants && aside == queue.aside,
                 "a queue counts its tenants, and its jobs that are not plain");
  Auditor::check(
      auditor.group('l', own_limits_group(queue.number)).size() == *queue.limited_tenants,
      "a queue counts the tenants that have limits of their own");
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    Auditor::check(kinds[i].jobs > 0 && kinds[i].jobs == queue.kinds[i].jobs &&
                       kinds[i].open == queue.kinds[i].open,
                   "a kind counts its jobs");
  }
  Auditor::check(overflow == *queue.overflow &&
                     (overflow == 0 || queue.review_at || kinds.size() >= limits::kinds_of_needs),
                 "the overflow is counted, and waits only for room");
  auditor.expect_timer(Timer::limits, queue.review_at, queue.number);
  const Rate rate = queue.settings.rate.value_or(Rate{});
  Auditor::check(queue.review_at || queue.meter.room(rate, auditor.header.time.elapsed) > 0,
                 "a queue at its rate has a timer");
}

}  // namespace

void audit_scheduling(Auditor& auditor) {
  audit_names(auditor);
  audit_claims(auditor);
  const auto tenants = auditor.roots<Tenant>('e');
  for (const auto& [number, tenant] : tenants)
    Auditor::check(auditor.queues.contains(tenant.queue), "every tenant has a queue");
  for (const auto& [number, queue] : auditor.queues) audit_dispatch(auditor, queue, tenants);
}

}  // namespace muster::runtime::test
