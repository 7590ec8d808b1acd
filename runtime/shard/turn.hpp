#pragma once

#include <cstdint>
#include <utility>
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
  /// Of the jobs that it has leased. Before level 3 it starts at zero for each batch.
  std::size_t granted_bytes = 0;
  std::vector<Effect> effects;
  std::vector<QueueNumber> ready_queues;  ///< Becomes one effect for each queue when the turn ends.
  /// Queues, each with a host that messages may be reserved for. Likewise.
  std::vector<std::pair<QueueNumber, std::uint64_t>> offers;
  std::vector<Letter> inbox;  ///< From this shard to itself. See `send_letter`.
  /// How many are left. Applying a letter of the inbox takes one too.
  std::uint32_t background_steps = 2 * limits::slice;
  std::vector<std::uint64_t> grown;  ///< The partitions that have gained records.
  Budget budget{state};              ///< The timers have one, and the commands another.

  std::uint64_t next_number() { return ++state.header.last_number; }
  [[nodiscard]] ElapsedTime served() const { return state.header.served(now); }
  Moment moment() { return {next_number(), now.wall}; }
  Queue& queue_of(const Job& job) { return state.queues.edit_at(job.queue); }
  Job* edit_job(const JobId& id) {
    return state.find_job(id) != nullptr ? state.jobs.edit(id.number) : nullptr;
  }
  [[nodiscard]] bool may_work_in_background() const {
    return background_steps > 0 && budget.allows(Share::background);
  }

  void may_have_jobs(const Queue& queue) {
    if (ready_queues.empty() || ready_queues.back() != queue.number)
      ready_queues.push_back(queue.number);
  }
};

}  // namespace muster::runtime
