#include "runtime/shard/jobs/adding.hpp"

#include <algorithm>

#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"
#include "runtime/shard/actors/asks.hpp"
#include "runtime/shard/actors/spreading.hpp"
#include "runtime/shard/dispatch/claims.hpp"
#include "runtime/shard/dispatch/dispatch.hpp"
#include "runtime/shard/jobs/deletion.hpp"
#include "runtime/shard/jobs/life_cycle.hpp"
#include "runtime/shard/jobs/queues.hpp"
#include "runtime/shard/outbox.hpp"
#include "runtime/shard/sqs/messages.hpp"

namespace muster::runtime {
namespace {

std::string named(const Queue& queue) { return "queue '" + printable(queue.name) + "'"; }

std::optional<Error> check_wide(const Add& add, const Queue& queue) {
  if (queue.settings.width() == 1) return std::nullopt;
  const Scheduling& names = *add.job.options.scheduling;
  if (add.max_length) {
    return Error{ErrorCode::invalid,
                 "MAXLEN cannot be used with " + named(queue) + ", which is on several shards"};
  }
  if (names.claim().empty() || names.claim() == names.affinity() || *names.to_actor)
    return std::nullopt;
  return Error{ErrorCode::invalid,
               named(queue) + " is on several shards, so a job's KEY and its " +
                   (names.name ? "NAME" : "name for UNIQUE, DEDUP or DEBOUNCE") +
                   " must be the same"};
}

std::optional<Error> check_room(const Add& add, const Queue& queue) {
  const std::uint64_t ready = queue.counts[Status::ready];
  for (const std::uint64_t limit :
       {add.max_length.value_or(0), queue.settings.max_length.value_or(0)}) {
    if (limit == 0 || ready < limit) continue;
    return Error{ErrorCode::max_length, named(queue) + " has " + std::to_string(ready) +
                                            " ready jobs; the limit is " + std::to_string(limit)};
  }
  if (exceeds_kinds(queue, add.job.options.scheduling->needs)) {
    return Error{ErrorCode::too_big, named(queue) + " already has ready jobs with " +
                                         std::to_string(queue.kinds.size()) + " different NEEDS"};
  }
  return std::nullopt;
}

/// Under ONCE the caller is told whenever nothing is added.
std::optional<Error> check_once(State& state, const Add& add) {
  if (add.once->empty()) return std::nullopt;
  if (const Claim* claim = state.claims.find(claim_key(ClaimKind::once, add.job.queue, *add.once)))
    return Error{ErrorCode::conflict, "it was added before, as job " + to_string(claim->holder)};
  const Scheduling& names = *add.job.options.scheduling;
  if (const auto holder = find_duplicate(state, add.job.queue, names))
    return Error{ErrorCode::conflict,
                 "job " + to_string(*holder) +
                     (names.name ? " has its NAME" : " has its name for UNIQUE or DEDUP")};
  return std::nullopt;
}

ShardId shard_by_affinity(State& state, const NewJob& job) {
  const std::string& affinity = job.options.scheduling->affinity();
  const Queue* queue = affinity.empty() ? nullptr : state.find_queue(job.queue);
  // Only the home knows the width for certain. A letter that it has sent on follows its copy.
  const ShardId width = queue != nullptr ? queue->settings.width() : ShardId{1};
  return shard_of_queue(job.queue, state.shards, part_of_key(affinity, width));
}

void declare_for(Turn& turn, const NewJob& job) {
  if (*job.options.scheduling->to_actor && turn.state.is_home_of(job.queue))
    declare_actors(turn, open_queue(turn, job.queue));
}

/// No shard knows all the DEDUP names of a wide queue, so in one of actors each key has its own.
void scope_dedup_name(State& state, NewJob& job) {
  const Scheduling& names = *job.options.scheduling;
  if (names.key.empty() || names.dedup.empty()) return;
  const Queue* queue = state.find_queue(job.queue);
  if (queue != nullptr && *queue->settings.actors && queue->settings.width() > 1)
    job.options.scheduling.edit().to_actor = true;
}

/// A child's id names its shard, so it cannot be sent on, and must not start a second state here.
void refuse_if_astray(Turn& turn, Job& child) {
  const Queue& queue = turn.queue_of(child);
  const std::string& key = child.options.scheduling->key;
  if (key.empty() || !*queue.settings.actors ||
      shard_of_queue(queue.name, turn.state.shards, part_of_key(key, queue.settings.width())) ==
          turn.state.shard) {
    return;
  }
  child.error = "its queue was spread while it was on its way, and its key is on another shard now";
  finish_job(turn, child, Status::dead);
}

}  // namespace

Reply apply(Turn& turn, Add&& add) {
  State& state = turn.state;
  if (!turn.low_on_space) declare_for(turn, add.job);
  scope_dedup_name(state, add.job);
  const Queue* queue = state.find_queue(add.job.queue);
  if (add.job.options.message) {
    if (queue == nullptr || !queue->declared) return Nothing{};
    if (auto refusal = check_message(*queue->declared, *add.job.options.message)) return *refusal;
    fit_message(*queue->declared, add.job.options);
  }
  const Scheduling& names = *add.job.options.scheduling;
  const ShardId width = queue != nullptr ? queue->settings.width() : ShardId{1};
  if (queue != nullptr) {
    if (queue->deletion) return being_deleted_error(*queue);
    if (auto refusal = check_wide(add, *queue)) return *refusal;
  }
  if (add.width < width && !add.affinity().empty()) return Misrouted{std::move(add.job), width};
  if (auto refusal = check_once(state, add)) return *refusal;
  if (const auto holder = find_duplicate(state, add.job.queue, names))
    return Added{*holder, width, true};

  if (turn.low_on_space) return no_space_error();
  Job* replaced = find_replaceable(turn, add.job.queue, names);
  if (queue != nullptr) {
    if (auto refusal = replaced == nullptr ? check_room(add, *queue) : std::nullopt)
      return *refusal;
    if (queue->pause.in) return Error{ErrorCode::paused, named(*queue) + " is paused for input"};
  }
  const JobId id =
      replaced != nullptr ? replaced->id : draw_job_id(turn, add.job.options, add.origin);
  if (!add.once->empty())
    claim_for_a_time(turn, claim_key(ClaimKind::once, add.job.queue, *add.once), {id}, once_window);
  if (replaced != nullptr) {
    replace_job(turn, *replaced, std::move(add.job));
    return Added{id, width, true};
  }
  Job& job = create_job(turn, std::move(add.job), id);
  if (add.cause) job.extras.edit().cause = *add.cause;
  return Added{id, width};
}

FollowUp follow_up_of(const Job& parent, NewJob&& job) {
  if (!job.options.trace) job.options.trace = parent.options.trace;
  return {std::move(job), parent.id.origin};
}

void add_follow_up(Turn& turn, FollowUp&& follow_up) {
  const Scheduling& names = *follow_up.job.options.scheduling;
  if (*names.to_actor && follow_up.parent && follow_up.id)
    note_ask(turn, follow_up.parent->id, *follow_up.id);
  const Queue* queue = names.key.empty() ? nullptr : turn.state.find_queue(follow_up.job.queue);
  if (queue != nullptr && queue->detour)
    return hold_letter(turn, turn.state.queues.edit_at(queue->number), std::move(follow_up));
  send_follow_up(turn, std::move(follow_up));
}

void send_follow_up(Turn& turn, FollowUp&& follow_up) {
  // An ask takes the same way as the other messages, so as not to overtake them.
  if (follow_up.id && *follow_up.job.options.scheduling->to_actor) {
    if (const ShardId by = shard_by_affinity(turn.state, follow_up.job); by != turn.state.shard)
      return post(turn, by, std::move(follow_up));
  }
  take_follow_up(turn, std::move(follow_up));
}

void take_follow_up(Turn& turn, FollowUp&& follow_up) {
  State& state = turn.state;
  NewJob& request = follow_up.job;
  declare_for(turn, request);
  if (const ShardId to = follow_up.id ? follow_up.id->shard : shard_by_affinity(state, request);
      to != state.shard) {
    return post(turn, to, std::move(follow_up));
  }
  scope_dedup_name(state, request);
  if (request.options.message) {
    const Queue* queue = state.find_queue(request.queue);
    const bool declared = queue != nullptr && queue->declared;
    if (declared) fit_message(*queue->declared, request.options);
    if (const auto& offered = follow_up.offered)
      send_letter(turn, offered->job.shard, OfferAnswered{*offered, request.queue, declared});
    if (!declared && follow_up.otherwise) {
      request.queue = *std::exchange(follow_up.otherwise, {});
      return take_follow_up(turn, std::move(follow_up));
    }
    if (!declared && follow_up.only_if_declared) return;
  }
  const Scheduling& names = *request.options.scheduling;
  if (find_duplicate(state, request.queue, names)) {
    if (const auto& from = follow_up.schedule) send_letter(turn, from->shard, Overlapped{*from});
    return;
  }
  if (Job* replaced = find_replaceable(turn, request.queue, names))
    return replace_job(turn, *replaced, std::move(request));
  const JobId id =
      follow_up.id ? *follow_up.id : draw_job_id(turn, request.options, follow_up.origin);
  Job& job = create_job(turn, std::move(request), id);
  if (follow_up.parent) job.extras.edit().parent = follow_up.parent;
  if (!follow_up.cause.empty())
    job.extras.edit().cause = clip(follow_up.cause, limits::detail_bytes);
  if (follow_up.fatal_error) {
    job.error = clip(*follow_up.fatal_error, limits::error_bytes);
    return finish_job(turn, job, Status::dead);
  }
  if (!follow_up.id) return;
  refuse_if_astray(turn, job);
  if (*job.options.scheduling->to_actor) look_for_cycle(turn, job);
}

}  // namespace muster::runtime
