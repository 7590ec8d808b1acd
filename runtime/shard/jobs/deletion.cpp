#include "runtime/shard/jobs/deletion.hpp"

#include <array>

#include "runtime/model/text.hpp"
#include "runtime/shard/actors/actors.hpp"
#include "runtime/shard/dispatch/claims.hpp"
#include "runtime/shard/dispatch/tenants.hpp"
#include "runtime/shard/jobs/dormancy.hpp"
#include "runtime/shard/jobs/life_cycle.hpp"
#include "runtime/shard/jobs/queues.hpp"
#include "runtime/shard/sqs/declared.hpp"

namespace muster::runtime {
namespace {

/// These outlive their jobs, and would keep the same jobs out of a new queue of that name.
constexpr std::array lasting_claims{ClaimKind::dedup, ClaimKind::actor_dedup, ClaimKind::once};

/// Of one entry. Other commands wait for it, and each row takes some 10 µs.
constexpr std::uint32_t rows_per_slice = 100;

/// The least key after all that start so. A prefix here never consists of 0xff alone.
std::string end_of_range(std::string prefix) {
  while (prefix.back() == '\xff') prefix.pop_back();
  prefix.back() = static_cast<char>(static_cast<unsigned char>(prefix.back()) + 1);
  return prefix;
}

IndexKey deletion_timer(const Queue& queue) {
  return timer_key(Timer::deletion, ElapsedTime{}, queue.number);
}

/// One entry's share of a deletion. Each function returns whether nothing of its kind is left.
class DeletionSlice {
 public:
  DeletionSlice(Turn& turn, Queue& queue, std::uint32_t budget)
      : turn_(turn), state_(turn.state), queue_(queue), budget_(budget) {}

  [[nodiscard]] std::uint32_t used() const { return used_; }

  bool remove_jobs() {
    const auto group = [&](Status status) { return status_group(queue_.number, status); };
    // Those aside go early: the end of a key's holder moves the next of them to another group.
    for (const std::uint64_t listing :
         {aside_group(queue_.number), group(Status::running), group(Status::scheduled),
          group(Status::waiting), group(Status::ready), group(Status::succeeded),
          group(Status::dead), group(Status::cancelled), group(Status::expired)}) {
      while (const auto first = state_.by_status.first(listing)) {
        if (!take_step()) return false;
        remove_job(turn_, charged(state_, state_.jobs.edit_at(first->item)));
      }
    }
    return queue_.counts == StatusCounts{};
  }

  bool lift_tenant_limits() {
    while (const auto first = state_.waiting.first(own_limits_group(queue_.number))) {
      if (!take_step()) return false;
      limit_tenant(turn_, queue_, std::string{state_.tenants.at(first->order).name}, {});
    }
    return true;
  }

  bool remove_actors_and_names() {
    Deletion& deletion = queue_.deletion.edit();
    for (; deletion.ranges_done <= lasting_claims.size(); ++deletion.ranges_done) {
      if (!(deletion.ranges_done == 0 ? remove_actors()
                                      : remove_names(lasting_claims.at(deletion.ranges_done - 1))))
        return false;
      deletion.next_key.clear();
    }
    return true;
  }

 private:
  bool remove_actors() {
    return remove_range(state_.actors, key_in_queue(queue_.number, std::string{}),
                        [&](const std::string& key) {
                          remove_actor(turn_, charged(state_, state_.actors.edit_at(key)));
                        });
  }

  bool remove_names(ClaimKind kind) {
    return remove_range(state_.claims, claim_key(kind, queue_.name, ""),
                        [&](const std::string& key) { state_.claims.erase(key); });
  }

  /// It keeps its place, since a seek from the start would walk over all that it has erased.
  bool remove_range(auto& table, const std::string& prefix, const auto& remove) {
    std::string& next = queue_.deletion.edit().next_key;
    for (const std::string& key :
         table.keys(std::max(next, prefix), budget_ - used_ + 1, end_of_range(prefix))) {
      next = key;
      if (!take_step()) return false;
      remove(key);
    }
    return true;
  }

  bool take_step() {
    if (used_ == budget_ || (used_ > 0 && !turn_.budget.allows(Share::background))) return false;
    ++used_;
    return true;
  }

  Turn& turn_;
  State& state_;
  Queue& queue_;
  std::uint32_t budget_;
  std::uint32_t used_ = 0;
};

}  // namespace

Reply apply(Turn& turn, DropQueue&& drop) {
  const Queue* known = turn.state.find_queue(drop.queue);
  if (drop.only_ask) return Count{known != nullptr && known->deletion ? 1U : 0U};
  if (known == nullptr) return Done{};
  Queue& queue = turn.state.queues.edit_at(known->number);
  const QueueSettings& old = queue.settings;
  undeclare(turn, queue);
  adopt(turn, queue, {.shards = old.width() > 1 ? old.shards : std::nullopt, .actors = old.actors},
        {});
  ++queue.deletions.edit();
  start_deletion(turn, queue);
  return share_settings(turn, queue);
}

void start_deletion(Turn& turn, Queue& queue) {
  if (!queue.deletion) turn.state.timers.insert(deletion_timer(queue));
  queue.deletion = Deletion{};
  set_deleted(turn, queue, true);
  note_activity(turn, queue);
}

std::uint32_t continue_deletion(Turn& turn, Queue& queue, std::uint32_t budget) {
  DeletionSlice slice{turn, queue, std::min(budget, rows_per_slice)};
  if (!slice.remove_jobs() || !slice.lift_tenant_limits() || !slice.remove_actors_and_names())
    return budget;
  turn.state.timers.erase(deletion_timer(queue));
  queue.deletion = {};
  queue.timings = {};
  queue.jobs_in = queue.jobs_out = 0;
  queue.meter = {};
  plan_closing(turn, queue);
  note_activity(turn, queue);
  return std::max(1U, slice.used());
}

Error being_deleted_error(const Queue& queue) {
  return {ErrorCode::paused, "queue '" + printable(queue.name) + "' is being deleted"};
}

}  // namespace muster::runtime
