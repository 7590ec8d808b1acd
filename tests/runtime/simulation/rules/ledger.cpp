#include "tests/runtime/simulation/rules/ledger.hpp"

#include <algorithm>
#include "tests/runtime/simulation/clients/bodies.hpp"

namespace muster::simulation {
namespace {

/// A body's name is its record's number. The first body is empty.
std::string_view name(const Ledger::Record& record) { return name_in(record.job.body); }

bool ended_by(const JobInfo& job, Fence fence) {
  return is_finished(job.status) &&
         (job.status == Status::succeeded ? job.result : job.error) == signature(fence);
}

}  // namespace

Ledger::Record& Ledger::plan_job(NewJob job, Source source) {
  if (!records_.empty()) job.body = padded(world_, plan_, std::to_string(records_.size()));
  return records_.emplace_back(Record{.job = std::move(job), .source = source, .asked = moment()});
}

Ledger::Record& Ledger::plan_follow_up(NewJob job, const Record& parent, Fence fence) {
  Record& record = plan_job(std::move(job), {});
  record.parent = &parent;
  record.parent_fence = fence;
  return record;
}

void Ledger::added(Record& record, const Reply& reply) {
  if (const auto* error = std::get_if<Error>(&reply)) {
    record.refused = error->code != ErrorCode::unknown;
    return;
  }
  identify(record, std::get<Added>(reply).id);
  record.answered = moment();
  ++adds_[record.job.queue];
  news_.push_back(&record);
}

Ledger::Record* Ledger::recent() {
  if (news_.empty()) return nullptr;
  return news_[news_.size() - 1 - world_.below(std::min<std::size_t>(news_.size(), 4))];
}

Ledger::Record& Ledger::granted(const Grant& grant, Moment asked) {
  Record& record = find(grant.body);
  identify(record, grant.id);
  require(!record.outcome || record.outcome->first > grant.fence,
          "job {} was leased after its outcome", name(record));
  std::map<Fence, Moment>& fences = fences_[grant.id.shard];
  const auto [own, fresh] = fences.emplace(grant.fence, moment());
  require(fresh, "fence {} of s{} was given twice", signature(grant.fence), grant.id.shard);
  require(std::all_of(own, fences.end(), [&](const auto& other) { return other.second > asked; }),
          "fence {} of s{} is below one that was given before", signature(grant.fence),
          grant.id.shard);
  record.grants.insert(*own);
  if (grant.attempt == 1 && grant.tally.releases == 0) record.first_fence = grant.fence;
  return record;
}

void Ledger::obeyed(const Record& record, Fence fence, Moment asked) const {
  require(std::all_of(record.grants.upper_bound(fence), record.grants.end(),
                      [&](const auto& later) { return later.second > asked; }),
          "job {} obeyed a former holder", name(record));
}

void Ledger::ended(Record& record, Fence fence, Status status) {
  require(!record.outcome, "job {} has two accepted outcomes", name(record));
  require(record.grants.rbegin()->first == fence, "job {} was ended by a former holder",
          name(record));
  world_.saw(Sight::job_finished);
  record.outcome = {fence, status};
  record.outcome_known = moment();
  news_.push_back(&record);
}

void Ledger::read(const Record& record, const Reply& reply, Moment asked) const {
  const auto* job = std::get_if<JobInfo>(&reply);
  require(job == nullptr || job->body == record.job.body, "job {} has another's body",
          name(record));
  if (!record.outcome || record.outcome_known > asked) return;
  require(job != nullptr && ended_by(*job, record.outcome->first),
          "a read of job {} missed its answered outcome", name(record));
}

void Ledger::audit(const std::vector<JobInfo>& jobs) {
  std::map<const Record*, const JobInfo*> stored;
  for (const JobInfo& job : jobs) {
    Record& record = find(job.body);
    identify(record, job.id);
    require(job.queue == record.job.queue, "job {} is in the wrong queue", name(record));
    stored[&record] = &job;
  }
  // A wide queue keeps the order within each of its parts.
  std::map<std::pair<std::string, ShardId>, std::vector<const Record*>> queues;
  for (const Record& record : records_) {
    audit(record, stored);
    if (record.id) queues[{record.job.queue, record.id->shard}].push_back(&record);
  }
  for (const auto& queue : queues) audit_order(queue.second);
}

Ledger::Record& Ledger::find(const std::string& body) {
  Record& record = records_.at(body.empty() ? 0 : std::stoul(body));
  require(record.job.body == body, "the body of job {} has changed", name(record));
  return record;
}

void Ledger::identify(Record& record, const JobId& id) {
  require(record.id.value_or(id) == id, "{} {} was added twice",
          record.parent != nullptr ? "follow-up" : "job", name(record));
  record.id = id;
}

void Ledger::audit(const Record& record,
                   const std::map<const Record*, const JobInfo*>& stored) const {
  const auto found = stored.find(&record);
  const bool exists = found != stored.end();
  require(exists || !record.id, "job {} is lost", name(record));
  require(!exists || !record.refused, "job {} was refused, and yet added", name(record));
  if (record.parent != nullptr) {
    const JobInfo& parent = *stored.at(record.parent);
    require(exists == ended_by(parent, record.parent_fence), "follow-up {} {}", name(record),
            exists ? "came of a finish that was not accepted" : "is lost");
    if (exists && record.id->shard != parent.id.shard) world_.saw(Sight::follow_up_across_shards);
  }
  if (!exists) return;
  const JobInfo& job = *found->second;
  require(!record.outcome ||
              (job.status == record.outcome->second && ended_by(job, record.outcome->first)),
          "the accepted outcome of job {} is lost", name(record));
  require(std::ranges::any_of(
              record.endings,
              [&](const auto& tries) { return tries.second > 0 && ended_by(job, tries.first); }),
          "job {} has an outcome that was refused, or that no worker gave it", name(record));
}

/// `queue` is in the order of asking. A job's number is its place.
void Ledger::audit_order(const std::vector<const Record*>& queue) const {
  for (auto later = queue.begin(); later != queue.end(); ++later) {
    const Record& b = **later;
    for (auto earlier = queue.begin(); earlier != later; ++earlier) {
      const Record& a = **earlier;
      const bool in_order = a.id->number < b.id->number;
      const bool same_stream = a.parent == nullptr && a.source.run == b.source.run &&
                               (a.answered || a.source.router_kills == b.source.router_kills);
      const bool must_be = (a.answered && *a.answered < b.asked) || same_stream;
      require(in_order || !must_be, "job {} is ahead of job {}", name(b), name(a));
      if (!a.first_fence || !b.first_fence || (in_order ? a : b).job.options.delay > 0ms) continue;
      require(in_order == (*a.first_fence < *b.first_fence),
              "jobs {} and {} were leased out of order", name(a), name(b));
    }
  }
}

}  // namespace muster::simulation
