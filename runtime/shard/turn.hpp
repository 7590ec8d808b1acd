#pragma once

#include <cstdint>
#include <vector>

#include "runtime/model/effect.hpp"
#include "runtime/model/limits.hpp"
#include "runtime/model/random.hpp"
#include "runtime/shard/state.hpp"

namespace muster::runtime {

/// The applying of one log entry: everything that a rule may read or change.
struct Turn {
  State& state;
  LogTime now;
  Random random;
  bool low_on_space = false;
  std::size_t granted_bytes = 0;  ///< Of the jobs that the present batch has leased.
  std::vector<Effect> effects;
  std::vector<QueueNumber> stirred;  ///< Becomes one effect for each queue when the turn ends.
  std::vector<Letter> inbox;         ///< From this shard to itself. See `send_letter`.
  std::uint32_t budget = 2 * limits::slice;  ///< For chores and for the inbox.
  std::vector<std::uint64_t> grown;          ///< The partitions that have gained records.

  std::uint64_t next_number() { return ++state.header.last_number; }
  Moment moment() { return {next_number(), now.wall}; }
  Queue& queue_of(const Job& job) { return state.queues.edit_at(job.queue); }
  Job* edit_job(const JobId& id) {
    return state.find_job(id) != nullptr ? state.jobs.edit(id.number) : nullptr;
  }
  void stir(const Queue& queue) {
    if (stirred.empty() || stirred.back() != queue.number) stirred.push_back(queue.number);
  }
};

}  // namespace muster::runtime
