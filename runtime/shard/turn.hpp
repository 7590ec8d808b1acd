#pragma once

#include <cstdint>
#include <vector>

#include "runtime/model/cluster/effect.hpp"
#include "runtime/model/limits.hpp"
#include "runtime/model/random.hpp"
#include "runtime/shard/budget.hpp"
#include "runtime/shard/state.hpp"

namespace muster::runtime {

/// The applying of one log entry: everything that a rule may read or change.
struct Turn {
  State& state;
  LogTime now;
  Random random;
  bool low_on_space = false;
  std::size_t granted_bytes =
      0;  ///< Of the jobs that it has leased; before level 3, its batch has.
  std::vector<Effect> effects;
  std::vector<QueueNumber> ready_queues;  ///< Becomes one effect for each queue when the turn ends.
  std::vector<Letter> inbox;              ///< From this shard to itself. See `send_letter`.
  std::uint32_t chores_left = 2 * limits::slice;  ///< Obeying a letter of the inbox is one too.
  std::vector<std::uint64_t> grown;               ///< The partitions that have gained records.
  Budget budget{state};  ///< The timers have one, and the commands another.

  std::uint64_t next_number() { return ++state.header.last_number; }
  [[nodiscard]] ElapsedTime served() const { return state.header.served(now); }
  Moment moment() { return {next_number(), now.wall}; }
  Queue& queue_of(const Job& job) { return state.queues.edit_at(job.queue); }
  Job* edit_job(const JobId& id) {
    return state.find_job(id) != nullptr ? state.jobs.edit(id.number) : nullptr;
  }
  [[nodiscard]] bool may_do_chore() const {
    return chores_left > 0 && budget.allows(Share::chores);
  }

  void may_have_jobs(const Queue& queue) {
    if (ready_queues.empty() || ready_queues.back() != queue.number)
      ready_queues.push_back(queue.number);
  }
};

}  // namespace muster::runtime
