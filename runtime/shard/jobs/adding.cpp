#include "runtime/shard/jobs/adding.hpp"

#include <algorithm>

#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"
#include "runtime/shard/dispatch/claims.hpp"
#include "runtime/shard/dispatch/dispatch.hpp"
#include "runtime/shard/jobs/life_cycle.hpp"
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
  if (names.claim().empty() || names.claim() == names.affinity()) return std::nullopt;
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

ShardId shard_for(State& state, const FollowUp& follow_up) {
  if (follow_up.id) return follow_up.id->shard;
  const NewJob& job = follow_up.job;
  const std::string& affinity = job.options.scheduling->affinity();
  const Queue* queue = affinity.empty() ? nullptr : state.find_queue(job.queue);
  // Only the home knows the width for certain. A letter that it has sent on follows its copy.
  const ShardId width = queue != nullptr ? queue->settings.width() : ShardId{1};
  return shard_of_queue(job.queue, state.shards, part_of_key(affinity, width));
}

}  // namespace

Reply apply(Turn& turn, Add&& add) {
  State& state = turn.state;
  const Queue* queue = state.find_queue(add.job.queue);
  if (add.job.options.message) {
    if (queue == nullptr || !queue->declared) return Nothing{};
    if (auto refusal = check_message(*queue->declared, *add.job.options.message)) return *refusal;
    fit_message(*queue->declared, add.job.options);
  }
  const Scheduling& names = *add.job.options.scheduling;
  const ShardId width = queue != nullptr ? queue->settings.width() : ShardId{1};
  if (queue != nullptr) {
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
  const JobId id = replaced != nullptr
                       ? replaced->id
                       : draw_job_id(turn, add.job.options, add.origin, state.shard);
  if (!add.once->empty())
    claim_for_a_time(turn, claim_key(ClaimKind::once, add.job.queue, *add.once), {id}, once_window);
  if (replaced != nullptr) {
    replace_job(turn, *replaced, std::move(add.job));
    return Added{id, width, true};
  }
  return Added{create_job(turn, std::move(add.job), id).id, width};
}

FollowUp follow_up_of(const Job& parent, NewJob&& job) {
  if (!job.options.trace) job.options.trace = parent.options.trace;
  return {std::move(job), parent.id.origin};
}

void add_follow_up(Turn& turn, FollowUp&& follow_up) {
  State& state = turn.state;
  if (const ShardId to = shard_for(state, follow_up); to != state.shard)
    return post(turn, to, std::move(follow_up));
  NewJob& request = follow_up.job;
  if (request.options.message) {
    const Queue* queue = state.find_queue(request.queue);
    const bool declared = queue != nullptr && queue->declared;
    if (declared) fit_message(*queue->declared, request.options);
    if (!declared && follow_up.only_if_declared) return;
  }
  const Scheduling& names = *request.options.scheduling;
  if (find_duplicate(state, request.queue, names)) {
    if (const auto& from = follow_up.schedule) send_letter(turn, from->shard, Overlapped{*from});
    return;
  }
  if (Job* replaced = find_replaceable(turn, request.queue, names))
    return replace_job(turn, *replaced, std::move(request));
  const JobId id = follow_up.id ? *follow_up.id
                                : draw_job_id(turn, request.options, follow_up.origin, state.shard);
  Job& job = create_job(turn, std::move(request), id);
  if (follow_up.parent) job.extras.edit().parent = follow_up.parent;
  if (!follow_up.cause.empty())
    job.extras.edit().cause = clip(follow_up.cause, limits::detail_bytes);
}

}  // namespace muster::runtime
