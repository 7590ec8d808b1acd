#include "runtime/shard/actors/actors.hpp"

#include "runtime/model/limits.hpp"
#include "runtime/shard/actors/hosts.hpp"
#include "runtime/shard/actors/spreading.hpp"
#include "runtime/shard/actors/timers.hpp"
#include "runtime/shard/dispatch/claims.hpp"
#include "runtime/shard/dispatch/dispatch.hpp"
#include "runtime/shard/jobs/deletion.hpp"
#include "runtime/shard/jobs/dormancy.hpp"
#include "runtime/shard/jobs/leases.hpp"
#include "runtime/shard/jobs/life_cycle.hpp"
#include "runtime/shard/jobs/payloads.hpp"
#include "runtime/shard/jobs/queues.hpp"
#include "runtime/shard/jobs/retries.hpp"

namespace muster::runtime {
namespace {

bool stores_something(const ActorChange& change) { return change.state || !change.timers.empty(); }

/// Null if it has no row, and the change would give it none.
Actor* open_actor(Turn& turn, Queue& queue, const std::string& key, const ActorChange& change) {
  State& state = turn.state;
  const std::string row = key_in_queue(queue.number, key);
  if (Actor* known = state.actors.edit(row)) return &charged(state, *known);
  if (!stores_something(change)) return nullptr;
  ++queue.actors.edit();
  set_deleted(turn, queue, false);
  return &state.actors.insert(row, {queue.number, key});
}

/// `actor` may dangle afterwards.
void change_actor(Turn& turn, Actor& actor, ActorChange&& change, StateVersion version) {
  if (change.state || change.forget) {
    if (actor.state) drop_payload(turn, *std::exchange(actor.state, std::nullopt));
    actor.state_bytes = change.state ? change.state->size() : 0;
    actor.version = change.state ? version : StateVersion{};
    if (change.state) actor.state = store_payload(turn, std::move(*change.state));
  }
  change_timers(turn, actor, change.cancelled_timers, std::move(change.timers));
  tidy_actor(turn, actor);
}

/// Makes the message whose turn it is start again, from the state that it will then find.
void interrupt_message(Turn& turn, const Queue& queue, const std::string& key) {
  const Claim* line = turn.state.claims.find(claim_key(ClaimKind::key, queue.name, key));
  if (line == nullptr) return;
  Job& message = turn.state.jobs.edit_at(line->holder.number);
  if (message.status == Status::running) {
    runtime::apply(turn, Release{{message.id, message.lease.fence}});
  } else if (message.extras->wait.what == Wait::For::redrive) {
    redrive_job(turn, message, std::nullopt);  // It may be parked for the very state that goes.
  } else if (message.extras->kept && !message.extras->kept->by_host) {
    if (is_reserved(message)) end_reservation(turn, message);
    message.extras.edit().kept = {};
  }
}

}  // namespace

const Actor* find_actor(State& state, const Queue& queue, const std::string& key) {
  return *queue.actors > 0 ? state.actors.find(key_in_queue(queue.number, key)) : nullptr;
}

void tidy_actor(Turn& turn, Actor& actor) {
  if (actor.state || !actor.timers.empty()) return;
  Queue& queue = turn.state.queues.edit_at(actor.queue);
  --queue.actors.edit();
  turn.state.actors.erase(key_in_queue(actor.queue, actor.key));
  plan_closing(turn, queue);
}

void remove_actor(Turn& turn, Actor& actor) {
  ActorChange change{.forget = true};
  for (const NamedTimer& timer : actor.timers) change.cancelled_timers.push_back(timer.name);
  change_actor(turn, actor, std::move(change), {});
}

std::optional<Error> check_change(State& state, const Job& message, const ActorChange& change) {
  const std::string& key = message.options.scheduling->key;
  if (key.empty())
    return Error{ErrorCode::invalid, "the job has no KEY, and so neither a state nor timers"};
  return check_timers(find_actor(state, state.queues.at(message.queue), key), change);
}

void handle_message(Turn& turn, const Job& message, Box<ActorChange>&& change) {
  Queue& queue = turn.queue_of(message);
  const std::string& key = message.options.scheduling->key;
  if (change) declare_actors(turn, queue);
  if (key.empty() || (!change && *queue.actors == 0)) return;
  Actor* actor = open_actor(turn, queue, key, *change);
  if (actor == nullptr) return;
  actor->handled = turn.now.wall;
  actor->worker = message.lease.worker;
  if (change)
    change_actor(turn, *actor, std::move(change.edit()), {message.id.number, message.lease.fence});
}

GrantedState state_for(Turn& turn, const Job& message, std::uint64_t keeper) {
  const Queue& queue = turn.state.queues.at(message.queue);
  const Actor* actor = find_actor(turn.state, queue, message.options.scheduling->key);
  if (actor == nullptr || !actor->state) return {};
  if (actor->state_bytes > limits::record_value_bytes) {
    const Host* host = find_host(queue, keeper);
    if (host != nullptr && host->worker == actor->worker && actor->version.fence != Fence{})
      return {.version = actor->version, .withheld = true};
  }
  turn.granted_bytes += actor->state_bytes;
  return {.value = turn.state.read(*actor->state), .version = actor->version};
}

Reply apply(Turn& turn, ChangeActor&& command) {
  State& state = turn.state;
  ActorChange& change = command.change;
  const Queue* known = state.find_queue(command.queue);
  if (known != nullptr && command.width < known->settings.width())
    return Misrouted{.width = known->settings.width()};
  if (known != nullptr && known->deletion) return being_deleted_error(*known);
  const Actor* before = known != nullptr ? find_actor(state, *known, command.key) : nullptr;
  const Count existed{before != nullptr ? 1U : 0U};
  if (before != nullptr && command.only_if_new) return existed;
  if (before != nullptr && command.cancel_timers) {
    for (const NamedTimer& timer : before->timers) change.cancelled_timers.push_back(timer.name);
  }
  if (auto refusal = check_timers(before, change)) return *refusal;
  if (stores_something(change) && turn.low_on_space) return no_space_error();
  if (known == nullptr && !stores_something(change)) return existed;

  Queue& queue = open_queue(turn, command.queue);
  if (stores_something(change)) declare_actors(turn, queue);
  note_activity(turn, queue);
  if (command.width < queue.settings.width()) return Misrouted{.width = queue.settings.width()};
  if (before == nullptr && !stores_something(change)) return existed;
  interrupt_message(turn, queue, command.key);
  if (Actor* actor = open_actor(turn, queue, command.key, change))
    change_actor(turn, *actor, std::move(change), {.job = turn.next_number()});
  return existed;
}

}  // namespace muster::runtime
