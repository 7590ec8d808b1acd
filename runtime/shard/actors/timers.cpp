#include "runtime/shard/actors/timers.hpp"

#include <algorithm>
#include <set>

#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"
#include "runtime/shard/actors/actors.hpp"
#include "runtime/shard/jobs/life_cycle.hpp"
#include "runtime/shard/jobs/queues.hpp"

namespace muster::runtime {
namespace {

auto place_of_timer(Actor& actor, const std::string& name) {
  return std::ranges::lower_bound(actor.timers, name, {}, &NamedTimer::name);
}

IndexKey place_if_put_off(const ActorTimer& timer, std::uint64_t number) {
  return {put_off_group(timer.queue), timer_key(Timer::actor, timer.due, number).order, number};
}

IndexKey resuming_key(const Queue& queue) {
  return timer_key(Timer::put_off, ElapsedTime{}, queue.number);
}

void unlist_timer(State& state, const ActorTimer& timer, std::uint64_t number) {
  charge(state, timer.body.size());
  timer.put_off ? state.waiting.erase(place_if_put_off(timer, number))
                : state.timers.erase(timer_key(Timer::actor, timer.due, number));
}

/// Returns its body.
std::string take_timer(State& state, std::uint64_t number) {
  ActorTimer timer = std::move(state.actor_timers.edit_at(number));
  unlist_timer(state, timer, number);
  state.actor_timers.erase(number);
  return std::move(timer.body);
}

void cancel_timer(Turn& turn, Actor& actor, const std::string& name) {
  const auto place = place_of_timer(actor, name);
  if (place == actor.timers.end() || place->name != name) return;
  const NamedTimer timer = std::move(*place);
  actor.timers.erase(place);
  if (!timer.fired) return static_cast<void>(take_timer(turn.state, timer.number));
  Job& message = turn.state.jobs.edit_at(timer.number);
  message.extras.edit().timer = {};
  // One that runs is the very message that makes this change. One with steps may have had effects.
  if (message.status != Status::running && !turn.state.takes_steps(message))
    remove_job(turn, message);
}

void send_timer(Turn& turn, std::uint64_t number) {
  State& state = turn.state;
  const ActorTimer& due = state.actor_timers.at(number);
  Actor& actor = charged(state, state.actors.edit_at(key_in_queue(due.queue, due.key)));
  NamedTimer& timer = *place_of_timer(actor, due.name);
  NewJob request{state.queues.at(actor.queue).name,
                 take_timer(state, number),
                 {.scheduling = Scheduling{.key = actor.key}}};
  const JobId id = draw_job_id(turn, request.options, 0);
  JobExtras& extras = create_job(turn, std::move(request), id).extras.edit();
  extras.timer = timer.name;
  extras.cause = "timer '" + printable(timer.name) + "'";
  timer.number = id.number;
  timer.fired = true;
}

}  // namespace

std::optional<Error> check_timers(const Actor* actor, const ActorChange& change) {
  if (actor == nullptr || actor->timers.size() + change.timers.size() <= limits::actor_timers)
    return std::nullopt;
  std::set<std::string_view> names;
  for (const NamedTimer& timer : actor->timers) names.insert(timer.name);
  for (const std::string& name : change.cancelled_timers) names.erase(name);
  for (const ActorChange::Timer& timer : change.timers) names.insert(timer.name);
  if (names.size() <= limits::actor_timers) return std::nullopt;
  return Error{ErrorCode::too_big, "the actor would have " + std::to_string(names.size()) +
                                       " timers; the limit is " +
                                       std::to_string(limits::actor_timers)};
}

void change_timers(Turn& turn, Actor& actor, const std::vector<std::string>& cancelled,
                   std::vector<ActorChange::Timer>&& set) {
  for (const std::string& name : cancelled) cancel_timer(turn, actor, name);
  for (ActorChange::Timer& timer : set) {
    cancel_timer(turn, actor, timer.name);
    const std::uint64_t number = turn.next_number();
    const ElapsedTime due = turn.now.elapsed + timer.delay;
    actor.timers.insert(place_of_timer(actor, timer.name), {timer.name, number});
    turn.state.actor_timers.insert(
        number, {actor.queue, actor.key, std::move(timer.name), std::move(timer.body), due});
    turn.state.timers.insert(timer_key(Timer::actor, due, number));
  }
}

void fire_actor_timer(Turn& turn, std::uint64_t number) {
  State& state = turn.state;
  ActorTimer& timer = state.actor_timers.edit_at(number);
  const Queue& queue = state.queues.at(timer.queue);
  if (!queue.pause.in && !queue.resumes_timers) return send_timer(turn, number);
  unlist_timer(state, timer, number);
  timer.put_off = true;
  state.waiting.insert(place_if_put_off(timer, number));
}

void resume_timers(Turn& turn, Queue& queue) {
  if (*queue.actors == 0 || queue.resumes_timers) return;
  queue.resumes_timers = true;
  turn.state.timers.insert(resuming_key(queue));
}

void resume_next_timer(Turn& turn, Queue& queue) {
  const auto next = turn.state.waiting.first(put_off_group(queue.number));
  if (next && !queue.pause.in) return send_timer(turn, next->item);
  queue.resumes_timers = {};
  turn.state.timers.erase(resuming_key(queue));
  plan_closing(turn, queue);
}

void end_timer_message(Turn& turn, Job& message) {
  Actor& actor =
      turn.state.actors.edit_at(key_in_queue(message.queue, message.options.scheduling->key));
  actor.timers.erase(place_of_timer(actor, *message.extras->timer));
  message.extras.edit().timer = {};
  tidy_actor(turn, actor);
}

}  // namespace muster::runtime
