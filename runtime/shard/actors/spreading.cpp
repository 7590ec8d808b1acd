#include "runtime/shard/actors/spreading.hpp"

#include "runtime/shard/jobs/adding.hpp"
#include "runtime/shard/jobs/queues.hpp"
#include "runtime/shard/outbox.hpp"

namespace muster::runtime {
namespace {

bool may_spread(const State& state, const Queue& queue) {
  QueueSettings wide = queue.settings;
  wide.shards = state.shards;
  return state.shards > 1 && state.is_home_of(queue.name) && !queue.settings.shards &&
         !queue.declared && !check_width(queue, state.shards, state.shards) &&
         !check(Configure{queue.name, wide});
}

}  // namespace

void make_actors_queue(Turn& turn, Queue& queue) {
  QueueSettings settings = queue.settings;
  settings.actors = true;
  if (may_spread(turn.state, queue)) settings.shards = turn.state.shards;
  adopt(turn, queue, settings, queue.pause);
}

void declare_actors(Turn& turn, Queue& queue) {
  // Another part may not know the width yet, and would take its own for the final one.
  if (*queue.settings.actors || !turn.state.is_home_of(queue.name)) return;
  make_actors_queue(turn, queue);
  share_settings(turn, queue);
}

void start_detour(Turn& turn, Queue& queue) {
  const State& state = turn.state;
  for (ShardId part = 1; part < queue.settings.width(); ++part) {
    Sounding sounding{queue.name, {state.shard}};
    if (const ShardId by = shard_of_queue(queue.name, state.shards, part); by != state.shard)
      sounding.route.push_back(by);
    post(turn, shard_of_queue(queue.name, state.shards), std::move(sounding));
    ++queue.detour.edit().soundings;
  }
}

void hold_letter(Turn& turn, Queue& queue, FollowUp&& letter) {
  turn.state.held_letters.insert(key_in_queue(queue.number, queue.detour.edit().held++),
                                 std::move(letter));
}

void apply_letter(Turn& turn, Sounding&& sounding) {
  State& state = turn.state;
  if (!sounding.route.empty()) {
    const ShardId next = sounding.route.back();
    sounding.route.pop_back();
    return send_letter(turn, next, std::move(sounding));
  }
  const Queue* known = state.find_queue(sounding.queue);
  if (known == nullptr || known->detour->soundings == 0) return;
  Queue& queue = state.queues.edit_at(known->number);
  --queue.detour.edit().soundings;
  release_letters(turn, queue, 0);
}

std::uint32_t release_letters(Turn& turn, Queue& queue, std::uint32_t budget) {
  State& state = turn.state;
  Detour& detour = queue.detour.edit();
  if (detour.soundings > 0) return 0;
  std::uint32_t sent = 0;
  for (; detour.released < detour.held && sent < budget &&
         (sent == 0 || turn.budget.allows(Share::background));
       ++sent) {
    const std::string key = key_in_queue(queue.number, detour.released++);
    FollowUp letter = std::move(state.held_letters.edit_at(key));
    state.held_letters.erase(key);
    charge(state, letter.job.body.size());
    send_follow_up(turn, std::move(letter));
  }
  const bool over = detour.released == detour.held;
  state.set_timer(Timer::detour, queue.number, detour.release_at,
                  over ? std::nullopt : std::optional{turn.now.elapsed});
  if (over) queue.detour = {};
  return sent;
}

}  // namespace muster::runtime
