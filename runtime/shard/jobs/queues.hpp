#pragma once

// A queue comes to exist when it is first needed. Its one timer, the sweep, removes the finished
// jobs whose retention is over, and in the end the queue itself.

#include <string>

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

/// An idle queue becomes dormant after this long, and is removed if it has no jobs or settings.
inline constexpr Millis idle_life = std::chrono::minutes{5};

inline bool is_configured(const Queue& queue) {
  return queue.settings != QueueSettings{} || queue.pause != Pause{} || queue.declared ||
         *queue.actors > 0 || *queue.limited_tenants > 0 || queue.deletion;
}

Queue& open_queue(Turn& turn, const std::string& name);
/// A deleted queue is there again once it gets a job or a setting.
void set_deleted(Turn& turn, Queue& queue, bool deleted);
void adopt(Turn& turn, Queue& queue, const QueueSettings& settings, Pause pause);
/// The outbox makes sure that a change reaches the other parts of a wide queue. The reply lets the
/// router take it there first, before it answers the client.
Reply share_settings(Turn& turn, Queue& queue);

/// As for a `QueueInfo`, by what this part has.
std::optional<Error> check_width(const Queue& queue, ShardId wanted, ShardId shards);

inline Error wide_and_declared_error() {
  return {ErrorCode::invalid, "a queue of the SQS API cannot be on several shards"};
}

inline Error wide_and_limited_error() {
  return {ErrorCode::invalid, "a queue on several shards cannot have limits for a tenant"};
}

inline Millis retention_of(const Queue& queue) {
  return queue.settings.retention.value_or(defaults::retention);
}

/// Has the queue swept no later than `time`.
void plan_sweep(Turn& turn, Queue& queue, ElapsedTime time);
/// If the queue has nothing left to remember, has it removed once it has been idle for a while.
void plan_closing(Turn& turn, Queue& queue);

/// Removes up to `budget` jobs, and returns how many. `queue` may dangle afterwards.
std::uint32_t sweep(Turn& turn, Queue& queue, std::uint32_t budget);

Reply apply(Turn& turn, Configure&& configure);
Reply apply(Turn& turn, SetPause&& pause);
Reply apply(Turn& turn, QueueCopy&& copy);

}  // namespace muster::runtime
