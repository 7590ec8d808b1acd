#include "runtime/shard/dispatch/claims.hpp"

#include "runtime/model/text.hpp"
#include "runtime/shard/jobs/life_cycle.hpp"
#include "runtime/shard/jobs/payloads.hpp"

namespace muster::runtime {
namespace {

IndexKey place_behind_key(const Claim& claim, const Job& job) {
  return {claim.group, job.place, job.id.number};
}

std::string dedup_key(std::string_view queue, const Scheduling& names) {
  if (!*names.to_actor) return claim_key(ClaimKind::dedup, queue, names.dedup);
  return claim_key(ClaimKind::actor_dedup, queue,
                   claim_key(ClaimKind::dedup, names.key, names.dedup));
}

void take_key(Turn& turn, const std::string& key, Job& job) {
  State& state = turn.state;
  Claim* claim = state.claims.edit(key);
  if (claim == nullptr) {
    state.claims.insert(key, {job.id});
    return;
  }
  if (claim->behind++ == 0) claim->group = state.waiting.open(turn.next_number());
  state.waiting.insert(place_behind_key(*claim, job));
  job.extras.edit().behind_key = true;
}

void drop_key(Turn& turn, const std::string& key, Job& job) {
  State& state = turn.state;
  Claim& claim = state.claims.edit_at(key);
  if (claim.behind == 0) return state.claims.erase(key);
  const bool holds = !job.extras->behind_key;
  Job& leaver = holds ? state.jobs.edit_at(state.waiting.front(claim.group).item) : job;
  state.waiting.erase(place_behind_key(claim, leaver));
  if (--claim.behind == 0) state.waiting.close(std::exchange(claim.group, 0));
  if (holds) {
    claim.holder = leaver.id;
    let_through(turn, leaver, &JobExtras::behind_key);
  } else {
    job.extras.edit().behind_key = false;
  }
}

/// A job that is redriven when the name has both its jobs goes without it. So does one whose
/// predecessor waits for a key: it might get that key first, and each would wait for the other.
///
/// A new job always gets it. It can only meet a redriven task there, since it would have replaced
/// any other, and that one gives way.
void take_debounce_name(Turn& turn, const std::string& key, Job& job) {
  State& state = turn.state;
  Claim* claim = state.claims.edit(key);
  if (claim == nullptr) {
    state.claims.insert(key, {job.id});
    return;
  }
  const bool holder_waits = state.jobs.at(claim->holder.number).extras->behind_key;
  if (is_finished(job.status) && (holder_waits || claim->successor != 0)) return;
  if (claim->successor != 0)
    let_through(turn, state.jobs.edit_at(std::exchange(claim->successor, 0)),
                &JobExtras::behind_debounced);
  if (holder_waits) {
    claim->holder = job.id;
  } else {
    claim->successor = job.id.number;
    job.extras.edit().behind_debounced = true;
  }
}

void drop_debounce_name(Turn& turn, const std::string& key, Job& job) {
  Claim* claim = turn.state.claims.edit(key);
  if (claim == nullptr) return;
  if (claim->successor == job.id.number) {
    claim->successor = 0;
    job.extras.edit().behind_debounced = false;
  } else if (claim->holder == job.id) {
    if (claim->successor == 0) return turn.state.claims.erase(key);
    Job& successor = turn.state.jobs.edit_at(std::exchange(claim->successor, 0));
    claim->holder = successor.id;
    let_through(turn, successor, &JobExtras::behind_debounced);
  }
}

}  // namespace

std::string claim_key(ClaimKind kind, std::string_view queue, std::string_view name) {
  std::string key{static_cast<char>(kind), static_cast<char>(queue.size() >> 8),
                  static_cast<char>(queue.size())};
  return key.append(queue).append(name);
}

std::optional<JobId> find_duplicate(State& state, std::string_view queue,
                                    const Scheduling& scheduling) {
  if (scheduling.unique.empty() && scheduling.dedup.empty() && !scheduling.name)
    return std::nullopt;
  const ClaimKind kind = scheduling.name ? ClaimKind::name : ClaimKind::unique;
  const Claim* claim =
      state.claims.find(scheduling.dedup.empty() ? claim_key(kind, queue, scheduling.claim())
                                                 : dedup_key(queue, scheduling));
  return claim != nullptr ? std::optional{claim->holder} : std::nullopt;
}

Job* find_replaceable(Turn& turn, std::string_view queue, const Scheduling& scheduling) {
  if (scheduling.debounce.empty()) return nullptr;
  State& state = turn.state;
  const Claim* claim =
      state.claims.find(claim_key(ClaimKind::debounce, queue, scheduling.debounce));
  if (claim == nullptr) return nullptr;
  Job& job = state.jobs.edit_at(claim->successor != 0 ? claim->successor : claim->holder.number);
  const Task* task = state.find_task(job);
  const bool has_started =
      job.attempt > 0 || job.status == Status::waiting || (task != nullptr && task->steps > 0);
  return has_started ? nullptr : &job;
}

void take_claims(Turn& turn, const Queue& queue, Job& job) {
  const Scheduling& names = *job.options.scheduling;
  if (!names.key.empty()) take_key(turn, claim_key(line_kind(job), queue.name, names.key), job);
  if (!names.unique.empty())
    turn.state.claims.insert(claim_key(ClaimKind::unique, queue.name, names.unique), {job.id});
  if (!names.debounce.empty())
    take_debounce_name(turn, claim_key(ClaimKind::debounce, queue.name, names.debounce), job);
}

void drop_claims(Turn& turn, const Queue& queue, Job& job) {
  const Scheduling& names = *job.options.scheduling;
  if (!names.key.empty()) drop_key(turn, claim_key(line_kind(job), queue.name, names.key), job);
  if (!names.unique.empty())
    turn.state.claims.erase(claim_key(ClaimKind::unique, queue.name, names.unique));
  if (!names.debounce.empty())
    drop_debounce_name(turn, claim_key(ClaimKind::debounce, queue.name, names.debounce), job);
}

void take_name(Turn& turn, Queue& queue, const Job& job) {
  const auto& name = job.options.scheduling->name;
  if (!name) return;
  turn.state.claims.insert(claim_key(ClaimKind::name, queue.name, *name), {job.id});
  ++queue.named.edit();
}

void drop_name(Turn& turn, Queue& queue, const Job& job) {
  const auto& name = job.options.scheduling->name;
  if (!name) return;
  turn.state.claims.erase(claim_key(ClaimKind::name, queue.name, *name));
  --queue.named.edit();
}

Reply find_named(State& state, const FindJob& find) {
  const Queue* queue = state.find_queue(find.queue);
  if (queue == nullptr) return Nothing{};
  const ShardId width = queue->settings.width();
  if (find.width < width) return Misrouted{.width = width};
  const Claim* claim = state.claims.find(claim_key(ClaimKind::name, find.queue, find.name));
  return claim != nullptr ? Reply{Added{claim->holder, width, true}} : Nothing{};
}

void take_dedup_name(Turn& turn, const Queue& queue, const Job& job) {
  const Scheduling& names = *job.options.scheduling;
  if (names.dedup.empty()) return;
  const Millis window =
      names.dedup_for.value_or(queue.settings.dedup_window.value_or(defaults::dedup_window));
  claim_for_a_time(turn, dedup_key(queue.name, names), {job.id}, window);
}

void claim_for_a_time(Turn& turn, const std::string& key, const Claim& claim, Millis time) {
  State& state = turn.state;
  // A timer can only name a number, so a blob holds the claim's key.
  const std::uint64_t blob = store_blob(turn, key);
  Claim& stored = state.claims.insert(key, claim);
  if (state.header.level >= 3) stored.timer = blob;
  state.timers.insert(timer_key(Timer::dedup, turn.now.elapsed + time, blob));
}

void drop_dedup_name(Turn& turn, const IndexKey& timer) {
  const std::string& key = turn.state.blobs.at(timer.item);
  // It may have gone with its queue, and have been taken again since.
  const Claim* claim = turn.state.claims.find(key);
  if (claim != nullptr && (!claim->timer || *claim->timer == timer.item))
    turn.state.claims.erase(key);
  turn.state.blobs.erase(timer.item);
  turn.state.timers.erase(timer);
}

std::string held_back_by(State& state, const Queue& queue, const Job& job) {
  const Scheduling& names = *job.options.scheduling;
  if (*job.extras->before_mailbox) return "its delay";
  const bool by_key = job.extras->behind_key;
  if (!by_key && !job.extras->behind_debounced) return {};
  const std::string& name = by_key ? names.key : names.debounce;
  const Claim& claim =
      state.claims.at(claim_key(by_key ? ClaimKind::key : ClaimKind::debounce, queue.name, name));
  return (by_key ? "key '" : "debounce name '") + printable(name) + "', which job " +
         to_string(claim.holder) + " holds";
}

}  // namespace muster::runtime
