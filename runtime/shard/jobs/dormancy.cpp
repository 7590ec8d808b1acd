#include "runtime/shard/jobs/dormancy.hpp"

#include "runtime/shard/jobs/queues.hpp"

namespace muster::runtime {
namespace {

void set_live(State& state, Queue& queue, bool live) {
  if (queue.activity->live == live) return;
  queue.activity.edit().live = live;
  const IndexKey key{0, queue.number, 0};
  live ? state.live_queues.insert(key) : state.live_queues.erase(key);
}

void plan_dormancy(State& state, Queue& queue, std::optional<ElapsedTime> time) {
  if (queue.activity->review_at != time)
    state.set_timer(Timer::dormancy, queue.number, queue.activity.edit().review_at, time);
}

}  // namespace

void note_activity(Turn& turn, Queue& queue) {
  // A timer that is set stays, or a queue that is often empty would move it with every job.
  if (turn.state.header.level >= 3 && !queue.activity->review_at) review_activity(turn, queue);
}

void review_activity(Turn& turn, Queue& queue) {
  const bool needed =
      queue.counts.unfinished() > 0 || queue.counts[Status::dead] > 0 || is_configured(queue);
  const ElapsedTime idle_at = queue.used + idle_life;
  const bool lingers = !needed && turn.now.elapsed < idle_at;
  set_live(turn.state, queue, needed || lingers);
  plan_dormancy(turn.state, queue, lingers ? std::optional{idle_at} : std::nullopt);
}

void forget_activity(State& state, Queue& queue) {
  set_live(state, queue, false);
  plan_dormancy(state, queue, std::nullopt);
}

}  // namespace muster::runtime
