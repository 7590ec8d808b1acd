#include "tests/runtime/audit/audit.hpp"

#include <stdexcept>

#include "runtime/shard/dispatch/dispatch.hpp"
#include "runtime/shard/jobs/finding.hpp"
#include "runtime/shard/jobs/queues.hpp"
#include "runtime/shard/sqs/moves.hpp"
#include "tests/runtime/audit/auditor.hpp"

namespace muster::runtime::test {
namespace {

void audit_job(Auditor& auditor, JobNumber number, const Job& job) {
  const Header& header = auditor.header;
  Auditor::check(number == job.id.number && job.place <= header.last_number,
                 "a job has its number");
  Auditor::check(job.lease.fence <= Fence{header.last_fence}, "a fence has been given out");
  auditor.expect('s', IndexKey{listing_of(job), job.position, number});
  const Wait& wait = job.extras->wait;
  Auditor::check((wait.what != Wait::For::nothing) == (job.status == Status::waiting),
                 "a waiting job, and no other, says what for");
  const Kept& kept = *job.extras->kept;
  Auditor::check(kept.keeper == 0 || job.status == Status::ready || wait.what == Wait::For::several,
                 "a task has a keeper only until its next lease");
  if (kept.reserved) {
    Auditor::check(job.status == Status::ready, "a reserved task is ready");
    auditor.expect('z', IndexKey{reserved_group(job.queue, kept.keeper), job.rank, number});
    auditor.expect_timer(Timer::reservation, kept.until, number);
  }
  if (wait.at) {
    auditor.expect('t', timer_key(Timer::at, *wait.at, number));
  } else if (job.status == Status::scheduled || wait.timed) {
    auditor.expect_timer(Timer::delay, job.due, number);
  }
  if (job.status == Status::running)
    auditor.expect('t', timer_key(Timer::lease, job.lease.deadline, number));
  if (job.options.ttl && !is_finished(job.status))
    auditor.expect_timer(Timer::ttl, job.born + *job.options.ttl, number);
  auditor.expect_payload(job.body);
  auditor.expect_payload(job.result);
}

void audit_queue(Auditor& auditor, const Queue& queue, const StatusCounts& counts) {
  Auditor::check(counts == queue.counts, "a queue's counts match its jobs");
  auditor.expect('n', queue.name);
  auditor.expect_timer(Timer::sweep, queue.sweep_at, queue.number);
  auditor.expect_timer(Timer::upkeep, queue.upkeep_at, queue.number);
  Auditor::check(queue.upkeep_at.has_value() == (queue.purge_before != 0 || next_move(queue)),
                 "a purge or a move task, and nothing else, has a timer");
  const bool retains =
      counts[Status::succeeded] + counts[Status::cancelled] + counts[Status::expired] > 0;
  const bool bare = counts == StatusCounts{} && queue.settings == QueueSettings{} &&
                    queue.pause == Pause{} && queue.tenants == 0 && !queue.declared &&
                    queue.purge_before == 0 && *queue.actors == 0 && !queue.resumes_timers &&
                    !queue.deletion;
  if (queue.deletion) auditor.expect_timer(Timer::deletion, ElapsedTime{}, queue.number);
  Auditor::check(queue.sweep_at || !(retains || bare), "whatever is to be removed has a timer");
}

void audit_jobs(Auditor& auditor) {
  std::map<QueueNumber, StatusCounts> counts;
  StatusCounts total;
  for (const auto& [number, job] : auditor.jobs) {
    Auditor::check(auditor.queues.contains(job.queue), "every job has a queue");
    audit_job(auditor, number, job);
    ++counts[job.queue][job.status];
    ++total[job.status];
  }
  for (const auto& [number, queue] : auditor.queues) audit_queue(auditor, queue, counts[number]);
  Auditor::check(total == auditor.header.counts, "the shard's counts match its jobs");
}

void audit_sessions(Auditor& auditor) {
  const auto sessions = auditor.roots<Session>('c');
  Auditor::check(sessions.size() == auditor.header.sessions, "the sessions are counted");
  for (const auto& [id, session] : sessions) {
    const auto used = static_cast<std::uint64_t>(session.used.time_since_epoch().count());
    auditor.expect('u', IndexKey{0, used, id});
  }
}

void audit_workers(Auditor& auditor) {
  const auto workers = auditor.roots<WorkerRow>('L');
  Auditor::check(workers.size() == *auditor.header.workers, "the workers are counted");
  for (const auto& [instance, row] : workers) {
    auditor.expect('t', timer_key(Timer::worker, row.deadline, instance));
    auditor.expect('M', IndexKey{0, stable_hash(row.worker.name) >> 1 | 1, instance});
  }
}

void audit_outbox(Auditor& auditor) {
  const std::vector<LetterCounts>& post = auditor.header.letters;
  for (std::size_t to = 0; to < post.size(); ++to) {
    for (auto n = post[to].delivered; n < post[to].written; ++n)
      auditor.expect('o', letter_key(static_cast<ShardId>(to), n + 1));
    for (const IndexKey& enclosure : auditor.group('v', to)) {
      Auditor::check(post[to].delivered < enclosure.order && enclosure.order <= post[to].written,
                     "an enclosure has its letter");
      auditor.expect('v', enclosure);
      auditor.expect_owner(enclosure.item);
    }
  }
}

/// The indexes that level 3 has brought.
void audit_listings(Auditor& auditor) {
  if (auditor.header.level < 3) return;
  const auto backfills = auditor.roots<Backfill>('x');
  const Backfill backfill = backfills.empty() ? Backfill{} : backfills.at(0);
  if (!backfills.empty()) auditor.expect_timer(Timer::backfill, ElapsedTime{}, 0);
  for (const auto& [number, job] : auditor.jobs) {
    if (job.place <= backfill.last_place && number >= backfill.next_job) continue;
    const Scheduling& names = *job.options.scheduling;
    for (const auto& [kind, label] : {std::pair{LabelKind::key, names.key},
                                      {LabelKind::tenant, names.tenant},
                                      {LabelKind::name, *names.name}}) {
      if (!label.empty())
        auditor.expect('y', IndexKey{label_group(kind, label), number, job.queue});
    }
  }
  for (const auto& [number, queue] : auditor.queues) {
    const auto& [live, review_at] = *queue.activity;
    if (live) auditor.expect('w', IndexKey{0, number, 0});
    auditor.expect_timer(Timer::dormancy, review_at, number);
    const bool needed =
        queue.counts.unfinished() + queue.counts[Status::dead] > 0 || is_configured(queue);
    Auditor::check(live == (needed || review_at) || !backfills.empty(),
                   "a queue is live for a reason");
  }
}

}  // namespace

void Auditor::expect_timer(Timer timer, std::optional<ElapsedTime> time, std::uint64_t subject) {
  if (time) expect('t', timer_key(timer, *time, subject));
}

void Auditor::expect_payload(const Payload& payload) {
  if (payload.blob == 0) return;
  std::string shares{'r'};
  append_key(shares, payload.blob);
  check(*payload.shared || !pairs_.contains(shares), "a payload knows that it is shared");
  expect_owner(payload.blob);
}

void Auditor::expect_owner(std::uint64_t blob) {
  expect('b', blob);
  ++owners_[blob];
}

std::vector<IndexKey> Auditor::group(char tag, std::uint64_t number) const {
  std::string prefix{tag};
  append_key(prefix, number);
  std::vector<IndexKey> keys;
  for (auto pair = pairs_.lower_bound(prefix);
       pair != pairs_.end() && pair->first.starts_with(prefix); ++pair)
    keys.push_back({number, key_number(pair->first, 9), key_number(pair->first, 17)});
  return keys;
}

void Auditor::check(bool holds, const std::string& rule) {
  if (!holds) throw std::logic_error{"audit: " + rule};
}

void Auditor::compare() {
  for (const auto& [blob, owners] : owners_) {
    if (owners > 1) check(take<std::uint32_t>('r', blob) == owners - 1, "a blob counts its owners");
  }
  for (const auto& pair : pairs_) {
    if (expected_.erase(pair.first) == 0)
      check(false, "a key leaks in table " + pair.first.substr(0, 1));
  }
  if (!expected_.empty())
    check(false, "a key is missing from table " + expected_.begin()->substr(0, 1));
}

Pairs read_all(StateStore& store) {
  Pairs pairs;
  for (KeyValue& pair : store.open_snapshot()->read(SIZE_MAX))
    pairs.emplace(std::move(pair.key), std::move(pair.value));
  return pairs;
}

void audit(const Pairs& pairs) {
  Auditor auditor{pairs};
  auditor.header = auditor.take<Header>('h', std::string{});
  auditor.jobs = auditor.roots<Job>('j');
  auditor.queues = auditor.roots<Queue>('q');
  audit_jobs(auditor);
  audit_sessions(auditor);
  audit_workers(auditor);
  audit_listings(auditor);
  audit_scheduling(auditor);
  audit_tasks(auditor);
  audit_actors(auditor);
  audit_cron(auditor);
  audit_outbox(auditor);
  audit_topics(auditor);
  auditor.compare();
}

}  // namespace muster::runtime::test
