#include "runtime/shard/jobs/queues.hpp"

#include "runtime/shard/actors/spreading.hpp"
#include "runtime/shard/actors/timers.hpp"
#include "runtime/shard/dispatch/dispatch.hpp"
#include "runtime/shard/jobs/deletion.hpp"
#include "runtime/shard/jobs/dormancy.hpp"
#include "runtime/shard/jobs/life_cycle.hpp"
#include "runtime/shard/outbox.hpp"

namespace muster::runtime {
namespace {

/// Jobs are removed up to this much after their retention, so that each does not need a tick.
constexpr Millis sweep_interval{250};

bool is_disposable(const Queue& queue) {
  return queue.counts == StatusCounts{} && !is_configured(queue) && queue.tenants == 0 &&
         queue.purge_before == 0 && !queue.resumes_timers;
}

void cancel_sweep(Turn& turn, Queue& queue) {
  turn.state.set_timer(Timer::sweep, queue.number, queue.sweep_at, std::nullopt);
}

void close_queue(Turn& turn, Queue& queue) {
  cancel_sweep(turn, queue);
  turn.state.set_timer(Timer::limits, queue.number, queue.review_at, std::nullopt);
  forget_activity(turn.state, queue);
  if (turn.state.is_home_of(queue.name) && !queue.deleted) --turn.state.header.queues;
  turn.state.queue_numbers.erase(queue.name);
  turn.state.queues.erase(QueueNumber{queue.number});
}

}  // namespace

Queue& open_queue(Turn& turn, const std::string& name) {
  State& state = turn.state;
  if (const QueueNumber* known = state.queue_numbers.find(name))
    return state.queues.edit_at(*known);
  const QueueNumber number = turn.next_number();
  const bool home = state.is_home_of(name);
  if (home) ++state.header.queues;
  state.queue_numbers.insert(name, number);
  // A job can reach a new part of a wide queue before the copy does. It must not run until then.
  return state.queues.insert(number, {.number = number,
                                      .name = name,
                                      .pause = {.out = !home},
                                      .created = turn.now.elapsed,
                                      .used = turn.now.elapsed});
}

void set_deleted(Turn& turn, Queue& queue, bool deleted) {
  if (deleted == static_cast<bool>(queue.deleted)) return;
  queue.deleted = deleted ? Since<3, bool>{true} : Since<3, bool>{};
  queue.created = turn.now.elapsed;
  std::uint64_t& queues = turn.state.header.queues;
  if (turn.state.is_home_of(queue.name)) deleted ? --queues : ++queues;
}

void adopt(Turn& turn, Queue& queue, const QueueSettings& settings, Pause pause) {
  set_deleted(turn, queue, false);
  if (settings.retention != queue.settings.retention) plan_sweep(turn, queue, turn.served());
  if (queue.pause.in && !pause.in) resume_timers(turn, queue);
  queue.settings = settings;
  queue.pause = pause;
  apply_limits(turn, queue);
  plan_closing(turn, queue);
  note_activity(turn, queue);
}

Reply share_settings(Turn& turn, Queue& queue) {
  if (queue.settings.width() == 1) return Done{};
  queue.version = turn.next_number();
  QueueCopy copy{queue.name, queue.version, queue.settings, queue.pause, queue.deletions};
  for (ShardId part = 1; part < queue.settings.width(); ++part) {
    post(turn, shard_of_queue(queue.name, turn.state.shards, part), copy);
  }
  return copy;
}

std::optional<Error> check_width(const Queue& queue, ShardId wanted, ShardId shards) {
  if (wanted > 1 && *queue.limited_tenants > 0) return wide_and_limited_error();
  const QueueInfo part{.counts = queue.counts,
                       .settings = queue.settings,
                       .named = queue.named,
                       .actors = queue.actors};
  return check_width(part, wanted, shards);
}

void plan_sweep(Turn& turn, Queue& queue, ElapsedTime time) {
  if (queue.sweep_at && *queue.sweep_at <= time) return;
  turn.state.set_timer(Timer::sweep, queue.number, queue.sweep_at, time);
}

void plan_closing(Turn& turn, Queue& queue) {
  if (is_disposable(queue))
    plan_sweep(turn, queue, turn.served() + (queue.used + idle_life - turn.now.elapsed));
}

std::uint32_t sweep(Turn& turn, Queue& queue, std::uint32_t budget) {
  const ElapsedTime now = turn.served();
  cancel_sweep(turn, queue);
  std::uint32_t removed = 0;
  for (const Status status : {Status::succeeded, Status::cancelled, Status::expired}) {
    while (queue.counts[status] > 0) {
      Job& job = turn.state.jobs.edit_at(
          turn.state.by_status.front(status_group(queue.number, status)).item);
      const ElapsedTime due = job.due + retention_of(queue);
      if (due > now || removed == budget ||
          (removed > 0 && !turn.budget.allows(Share::background))) {
        plan_sweep(turn, queue, due > now ? std::max(due, now + sweep_interval) : now);
        break;
      }
      remove_job(turn, charged(turn.state, job));
      ++removed;
    }
  }
  if (is_disposable(queue) && queue.used + idle_life <= turn.now.elapsed) {
    close_queue(turn, queue);
  } else {
    plan_closing(turn, queue);
  }
  return removed;
}

Reply apply(Turn& turn, Configure&& configure) {
  const Queue* known = turn.state.find_queue(configure.queue);
  QueueSettings settings = known != nullptr ? known->settings : QueueSettings{};
  if (const auto wanted = configure.change.shards) {
    if (auto error = check_width(known != nullptr ? *known : Queue{}, *wanted, turn.state.shards))
      return *error;
    if (*wanted > 1 && known != nullptr && known->declared) return wide_and_declared_error();
  }
  const auto actors = std::exchange(configure.change.actors, {});
  if (actors && !*actors && *settings.actors)
    return Error{ErrorCode::invalid, "a queue of actors stays one"};
  merge(settings, configure.change);
  if (auto error = check(Configure{configure.queue, settings})) return *error;

  Queue& queue = open_queue(turn, configure.queue);
  adopt(turn, queue, settings, queue.pause);
  if (*actors) make_actors_queue(turn, queue);
  return share_settings(turn, queue);
}

Reply apply(Turn& turn, SetPause&& pause) {
  Queue& queue = open_queue(turn, pause.queue);
  adopt(turn, queue, queue.settings, pause.pause);
  return share_settings(turn, queue);
}

Reply apply(Turn& turn, QueueCopy&& copy) {
  const Queue* known = turn.state.find_queue(copy.queue);
  if (copy.version <= (known != nullptr ? known->version : 0)) return Done{};
  Queue& queue = open_queue(turn, copy.queue);
  const bool was_narrow = queue.settings.width() == 1;
  queue.version = copy.version;
  adopt(turn, queue, copy.settings, copy.pause);
  if (*copy.deletions > *queue.deletions) {
    queue.deletions = copy.deletions;
    // A part that had no copy yet has only jobs from after every deletion.
    if (!was_narrow) start_deletion(turn, queue);
  }
  if (was_narrow && *queue.settings.actors && !turn.state.is_home_of(queue.name))
    start_detour(turn, queue);
  return Done{};
}

}  // namespace muster::runtime
