#include "runtime/shard/backfill.hpp"

#include "runtime/shard/jobs/dormancy.hpp"
#include "runtime/shard/jobs/finding.hpp"

namespace muster::runtime {
namespace {

constexpr IndexKey backfill_timer = timer_key(Timer::backfill, ElapsedTime{}, 0);

/// Visits a slice of a table's keys from `next` on, and moves that. Returns whether none is left.
template <class Row, class Visit>
bool visit_slice(Turn& turn, Table<std::uint64_t, Row>& table, std::uint64_t& next,
                 const Visit& visit) {
  const std::vector<std::uint64_t> keys = table.keys(next, limits::slice);
  for (const std::uint64_t key : keys) {
    if (key != keys.front() && !turn.budget.allows(Share::background)) return false;
    next = key + 1;
    visit(key);
  }
  return keys.size() < limits::slice;
}

}  // namespace

void start_backfill(State& state) {
  if (state.queues.keys(0, 1).empty()) return;
  state.backfills.insert(0, {.last_place = state.header.last_number});
  state.timers.insert(backfill_timer);
}

void continue_backfill(Turn& turn) {
  State& state = turn.state;
  Backfill& backfill = state.backfills.edit_at(0);
  const auto list_queue = [&](QueueNumber number) {
    note_activity(turn, charged(state, state.queues.edit_at(number)));
  };
  const auto list_job = [&](JobNumber number) {
    const Job& job = charged(state, state.jobs.at(number));
    if (job.place <= backfill.last_place) list_labels(state, job);
  };
  if (!visit_slice(turn, state.queues, backfill.next_queue, list_queue) ||
      !visit_slice(turn, state.jobs, backfill.next_job, list_job)) {
    return;
  }
  state.backfills.erase(0);
  state.timers.erase(backfill_timer);
}

}  // namespace muster::runtime
