#include "runtime/replication/replica/leader.hpp"

#include "runtime/model/limits.hpp"
#include "runtime/model/overloaded.hpp"
#include "runtime/model/weight.hpp"
#include "runtime/replication/replica/cron_planner.hpp"
#include "runtime/shard/dispatch/dispatch.hpp"
#include "runtime/shard/outbox.hpp"
#include "runtime/shard/queries.hpp"
#include "runtime/shard/timers.hpp"

namespace muster::runtime {
namespace {

constexpr std::size_t entry_bytes = 4 << 20;
constexpr std::size_t batch_overhead = 64;
/// While jobs run, active time is logged this often. A new leader resumes from the last entry, so
/// this is the most by which a failover lengthens a lease, beyond the outage itself.
constexpr Millis lease_tick{1000};
/// How soon a step of the wall clock is noticed. Looking writes nothing.
constexpr Millis wall_check{1000};
/// The same two where only retention is at stake, or the length of some later outage.
constexpr Millis idle_tick = std::chrono::minutes{10};

/// An outage is measured from the last entry, so that one must bear the clock as it now is.
bool wall_has_stepped(const LogTime& last, const LogTime& now) {
  return abs((now.wall - last.wall) - (now.elapsed - last.elapsed)) > std::chrono::minutes{1};
}

}  // namespace

Leader::Leader(NodeId self, State& state, Raft& raft, const Log& log, Actions& actions, Instant now,
               LogTime time, std::uint64_t seed)
    : self_(self),
      state_(state),
      raft_(raft),
      log_(log),
      actions_(actions),
      term_(raft.term()),
      random_(seed),
      began_(now),
      time_when_began_(time),
      letters_sent_(state.shards) {
  send(every_node, Leading{term_});
}

void Leader::accept(NodeId router, Request request) {
  // A router repeats a request that is merely slow. Logging it again would make it slower.
  if (!unanswered_.emplace(request.batch.session, request.tag).second) return;
  const bool writes = !request.batch.commands.empty();
  arrived_.push_back({router, std::move(request), writes});
}

void Leader::reassure_routers() {
  std::set<NodeId> routers;
  for (const Asked& asked : arrived_) routers.insert(asked.router);
  for (const Asked& asked : proposed_) routers.insert(asked.router);
  for (const NodeId router : routers) send(router, Underway{ChannelKind::entries});
}

void Leader::delivered(ShardId to, const Reply& reply) {
  const auto* received = std::get_if<Count>(&reply);
  if (received != nullptr && received->jobs >= letters_sent_.at(to)) {
    receipts_.push_back({to, received->jobs});
  } else {
    letters_sent_.at(to) = 0;
  }
}

void Leader::propose(Now now, bool low_on_space, FeatureLevel level) {
  low_on_space_ = low_on_space;
  level_ = level;
  pins_.expire(now.instant);
  send_letters();
  if (!raft_.can_submit() || gathers_until() > now.instant) return;
  while (!arrived_.empty()) {
    std::vector<Batch> batches;
    std::size_t bytes = 0;
    const std::size_t first = proposed_.size();
    bool entry_needed = false;
    for (; !arrived_.empty() && bytes < entry_bytes; arrived_.pop_front()) {
      Asked& asked = arrived_.front();
      Batch& batch = asked.request.batch;
      if (needs_entry(asked)) {
        entry_needed = true;
      } else if (applied_batches(batch.session) >= batch.number ||
                 (batches.empty() && state_.header.applied_index == log_.head().last)) {
        respond(now, asked);
        continue;
      }
      bytes += batch.commands.size();
      if (asked.writes)
        batches.push_back(
            {batch.session, batch.number, batch.confirmed, std::move(batch.commands)});
      proposed_.push_back(std::move(asked));
    }
    if (entry_needed) submit(now, std::move(batches));
    for (std::size_t i = first; i < proposed_.size(); ++i)
      proposed_[i].answer_after = log_.head().last;
  }
  const auto due = next_tick(now);
  if (!receipts_.empty() || (due && *due <= now.instant)) submit(now, {});
}

void Leader::applied(Now now, std::vector<Effect>& effects) {
  for (; !proposed_.empty() && proposed_.front().answer_after <= state_.header.applied_index;
       proposed_.pop_front()) {
    respond(now, proposed_.front());
  }
  const Overloaded report{
      [&](JobsReady& jobs) {
        for (auto& [router, glob] : globs_.jobs_ready(jobs.queue))
          send(router, Wake{std::move(glob), 0, true});
        actions_.wakes.push_back({std::move(jobs.queue), jobs.ready});
      },
      [&](AttemptFailed& failure) { actions_.failures.push_back(std::move(failure)); },
      [&](TopicChanged& changed) {
        for (const NodeId router : topics_.take(changed)) send(router, changed);
      },
      [&](TaskOffered& offer) { send(offer.router, offer); },
      // A router knows a job by the id that its client gave.
      [&](StreamGrew& grew) {
        for (const JobId& id : {grew.id, abbreviated(grew.id)}) report_growth(id);
      },
      [&](JobEnded& ended) {
        for (const JobId& id : {ended.id, abbreviated(ended.id)}) report_end(now, id);
      }};
  for (Effect& effect : effects) std::visit(report, effect);
}

std::optional<Instant> Leader::deadline(Now now) {
  std::optional<Instant> earliest = next_tick(now);
  if (earliest)
    keep_earliest(earliest, now.instant + (follows_wall_clock(state_) ? wall_check : idle_tick));
  keep_earliest(earliest, gathers_until());
  keep_earliest(earliest, pins_.deadline());
  return earliest;
}

std::optional<Instant> Leader::gathers_until() const {
  if (arrived_.empty() || !raft_.can_submit()) return std::nullopt;
  std::size_t bytes = 0;
  for (const Asked& asked : arrived_) bytes += asked.request.batch.commands.size();
  return pacing_.until(bytes, state_.header.applied_index < log_.head().last);
}

std::optional<Instant> Leader::next_tick(Now now) {
  // An entry under way fires the timers by itself.
  if (state_.header.applied_index < log_.head().last || !raft_.can_submit()) return std::nullopt;
  if (tenure_is_unlogged()) return now.instant;
  const LogTime time = time_at(now);
  const LogTime& last = state_.header.time;
  const auto wait = next_timer(state_, time);
  if (!wait) return std::nullopt;
  if (wall_has_stepped(last, time)) return now.instant;
  const bool leased = state_.header.counts[Status::running] > 0;
  if (!leased && !retains_anything(state_)) return now.instant + *wait;
  return now.instant +
         std::min(*wait, last.active - time.active + (leased ? lease_tick : idle_tick));
}

/// The others know by its tenure whether this leader's log continues theirs.
bool Leader::tenure_is_unlogged() const {
  const std::vector<Tenure>& tenures = *state_.header.tenures;
  return level_ >= 3 && log_.configuration().servers.size() > 1 &&
         (tenures.empty() || tenures.back().term != term_);
}

LogTime Leader::time_at(Now now) const {
  const Micros led = now.instant - began_;
  return {time_when_began_.active + led, time_when_began_.elapsed + led, now.wall};
}

/// A read needs an entry to prove that this is still the leader, unless no other could be elected.
/// Watching a queue does not: the worst that a deposed leader can do is to call it empty.
bool Leader::needs_entry(const Asked& asked) const {
  if (asked.writes) return true;
  if (log_.configuration().voters() == 1 && raft_.configuration_settled()) return false;
  return !std::ranges::all_of(asked.request.reads, [](const Read& read) {
    const auto* query = std::get_if<Query>(&read);
    if (const auto* scan = std::get_if<ScanQueues>(query)) return scan->may_be_stale;
    if (std::get_if<ScanWorkers>(query) != nullptr) return true;  // It is seconds old anyway.
    if (const auto* backup = std::get_if<BackupQuery>(query))
      return !std::holds_alternative<BeginBackup>(*backup);
    return std::holds_alternative<WatchQueue>(read) || std::holds_alternative<WatchTopic>(read) ||
           std::holds_alternative<CountLetters>(read);
  });
}

std::uint64_t Leader::applied_batches(SessionId id) {
  const Session* session = state_.sessions.find(static_cast<std::uint64_t>(id));
  return session != nullptr ? session->applied : 0;
}

void Leader::submit(Now now, std::vector<Batch> batches) {
  Entry entry{time_at(now), random_.next(), low_on_space_, std::move(batches),
              std::exchange(receipts_, {})};
  entry.level = level_;
  if (state_.header.applied_index >= planned_in_)
    entry.plans = plan_schedules(state_, entry.time, low_on_space_);
  std::size_t bytes = 0;
  for (const Batch& batch : entry.batches) bytes += batch.commands.size() + batch_overhead;
  std::string data;
  data.reserve(bytes + batch_overhead);
  encode_to(data, entry);
  pacing_.submitted(data.size(), now.instant);
  raft_.submit(LogEntry::Kind::commands, std::move(data));
  if (!entry.plans.empty()) planned_in_ = log_.head().last;
}

void Leader::respond(Now now, const Asked& asked) {
  const Request& request = asked.request;
  const Batch& batch = request.batch;
  unanswered_.erase({batch.session, request.tag});
  Response response{.session = batch.session, .tag = request.tag, .low_on_space = low_on_space_};
  const std::uint64_t applied = applied_batches(batch.session);
  if (applied < batch.number) {
    // Unless the session is gone, an earlier batch was lost, and the router will repeat both.
    response.expired = applied < batch.confirmed;
    if (response.expired) send(asked.router, std::move(response));
    return;
  }
  if (asked.writes) {
    const auto& kept = state_.sessions.at(static_cast<std::uint64_t>(batch.session)).unconfirmed;
    const auto answered = std::ranges::find(kept, batch.number, &AnsweredBatch::number);
    if (answered == kept.end()) return;  // The router has confirmed it since.
    response.replies = answered->replies;
  }
  std::size_t bytes = 0;
  for (auto next = request.reads.begin();
       next != request.reads.end() && bytes < limits::response_bytes; ++next) {
    bytes += weight(response.replies.emplace_back(read(now, asked.router, *next)));
  }
  send(asked.router, std::move(response));
}

Reply Leader::read(Now now, NodeId router, const Read& read) {
  const Overloaded answer_for{
      [&](const Query& query) {
        const auto* backup = std::get_if<BackupQuery>(&query);
        return backup != nullptr ? pins_.answer(*backup, now.instant)
                                 : answer(state_, time_at(now), query);
      },
      [&](const ConfirmPin& confirm) { return pins_.confirm(confirm); },
      [&](const WatchQueue& watch) {
        if (watch.is_glob) return Reply{globs_.look(watch, router, now.instant, random_)};
        Supply supply = supply_of(state_, watch.queue, *watch.offers);
        if (supply.ready == 0 && watch.waiting > 0)
          actions_.watchers.push_back({watch.queue, router, watch.waiting});
        return Reply{std::move(supply)};
      },
      [&](const CountLetters& letters) {
        return Reply{Count{state_.header.letters[letters.from % state_.shards].received}};
      },
      [&](const WatchTopic& watch) {
        Reply reply = answer(state_, time_at(now), watch.query);
        if (watch.waiting) topics_.note(router, watch.query, reply);
        return reply;
      },
      [&](const WatchStream& watch) {
        Reply reply = answer(state_, time_at(now), watch.read);
        const auto* page = std::get_if<StreamItems>(&reply);
        if (page != nullptr && page->items.empty() && !page->ended)
          stream_watchers_[watch.read.id].insert(router);
        return reply;
      },
      [&](const WatchJob& watch) {
        Reply reply = outcome(now, watch.id);
        if (std::holds_alternative<Nothing>(reply)) job_watchers_[watch.id].insert(router);
        return reply;
      }};
  return std::visit(answer_for, read);
}

Reply Leader::outcome(Now now, const JobId& id) {
  const Job* job = state_.find_job(id);
  if (job == nullptr) return Error{ErrorCode::no_job, "no such job"};
  return is_finished(job->status) ? answer(state_, time_at(now), ShowJob{id}) : Nothing{};
}

void Leader::report_end(Now now, const JobId& id) {
  report_growth(id);
  if (!job_watchers_.contains(id)) return;
  const Reply reply = outcome(now, id);
  if (std::holds_alternative<Nothing>(reply)) return;  // Redriven within the same entry.
  const auto watchers = job_watchers_.extract(id);
  for (const NodeId router : watchers.mapped()) send(router, Ended{id, reply});
}

void Leader::report_growth(const JobId& id) {
  const auto watchers = stream_watchers_.extract(id);
  if (watchers.empty()) return;
  for (const NodeId router : watchers.mapped()) send(router, StreamGrew{id});
}

void Leader::send_letters() {
  for (ShardId to = 0; to < state_.shards; ++to) {
    const LetterCounts& counts = state_.header.letters[to];
    if (counts.delivered == counts.written || letters_sent_[to] > counts.delivered) continue;
    const Deliver& deliver = actions_.deliveries.emplace_back(next_delivery(state_, to));
    letters_sent_[to] = counts.delivered + deliver.letters.size();
  }
}

void Leader::send(NodeId router, ToRouter message) {
  actions_.messages.push_back({self_, router, state_.shard, std::move(message)});
}

}  // namespace muster::runtime
