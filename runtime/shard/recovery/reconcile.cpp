#include "runtime/shard/recovery/reconcile.hpp"

#include <algorithm>
#include <map>

#include "runtime/shard/actors/spreading.hpp"
#include "runtime/shard/jobs/queues.hpp"
#include "runtime/shard/outbox.hpp"
#include "runtime/shard/sqs/moves.hpp"

namespace muster::runtime {
namespace {

/// More than a lost tail, or a whole lost shard, can have used: days of work at any speed.
constexpr std::uint64_t leap = std::uint64_t{1} << 40;

/// A worker may still hold a token from a lost entry, and must not find it valid again. The old
/// cluster may have run for years since a backup, and so may others that were restored from it. But
/// none gives a fence each microsecond, so the clock is ahead of them all, unless it is wrong.
void leap_counters(std::span<State* const> shards, WallTime now) {
  std::uint64_t fence = 0;
  std::uint64_t number = 0;
  for (const State* state : shards) {
    fence = std::max(fence, state->header.last_fence);
    number = std::max(number, state->header.last_number);
  }
  const auto clock =
      static_cast<std::uint64_t>(std::max(now, WallTime{}).time_since_epoch().count());
  for (State* state : shards) {
    state->header.last_fence = clock > fence ? clock : fence + leap;
    state->header.last_number = number + leap;
  }
}

/// A receiver that is ahead of the sender would drop new letters as repeats, and one that is behind
/// the sender's outbox would wait for ever for the letters in between.
Gap reconcile_letters(State& sender, State& receiver) {
  LetterCounts& sent = sender.header.letters[receiver.shard];
  std::uint64_t& received = receiver.header.letters[sender.shard].received;
  Gap gap{sender.shard, receiver.shard};
  if (received < sent.delivered) {
    gap.lost = sent.delivered - received;
    received = sent.delivered;
  } else if (received > sent.written) {
    gap.forgotten = received - sent.written;
    Turn turn = turn_of(sender);
    runtime::apply(turn, Receipt{receiver.shard, sent.written});
    sent.written = sent.delivered = received;
  }
  return gap;
}

/// For each queue that any shard knows to be wide: the latest settings, and room for every part.
std::map<std::string, QueueCopy> find_wide_queues(std::span<State* const> shards) {
  std::map<std::string, QueueCopy> wide;
  for (State* state : shards) {
    state->flush();
    state->queues.scan(0, [&](const Queue& queue) {
      const ShardId home = shard_of_queue(queue.name, state->shards);
      const auto reach =
          static_cast<ShardId>((state->shard + state->shards - home) % state->shards + 1);
      if (reach == 1 && queue.settings.width() == 1) return true;
      QueueCopy& latest = wide[queue.name];
      const ShardId width = std::max({reach, queue.settings.width(), latest.settings.width()});
      if (queue.version > latest.version)
        latest = {queue.name, queue.version, queue.settings, queue.pause, queue.deletions};
      latest.settings.shards = width;
      return true;
    });
  }
  return wide;
}

/// A home that has lost its widening would never show anyone the jobs of its other parts.
void reconcile_wide_queues(std::span<State* const> shards) {
  for (auto& [name, copy] : find_wide_queues(shards)) {
    const auto count = static_cast<ShardId>(shards.size());
    State& home = *shards[shard_of_queue(name, count)];
    if (const Queue* narrow = home.find_queue(name); narrow != nullptr && copy.version == 0) {
      // No copy has survived, so the home's settings are the latest.
      const ShardId width = copy.settings.width();
      copy = {.settings = narrow->settings, .pause = narrow->pause};
      copy.settings.shards = width;
      copy.settings.max_length.reset();
      copy.settings.concurrency = copy.settings.tenant_concurrency = std::nullopt;
      copy.settings.rate = copy.settings.tenant_rate = std::nullopt;
    }
    copy.queue = name;
    copy.version = ++home.header.last_number;
    for (ShardId part = 0; part < copy.settings.width(); ++part) {
      Turn turn = turn_of(*shards[shard_of_queue(name, count, part)]);
      const Queue* known = turn.state.find_queue(name);
      const bool was_deleted = known != nullptr && known->deleted;
      runtime::apply(turn, QueueCopy{copy});
      if (was_deleted) set_deleted(turn, open_queue(turn, name), true);
    }
  }
}

/// A sounding, or the offer of a move task, may be among the letters that were lost.
void stop_awaiting_letters(State& state) {
  std::vector<QueueNumber> waiting;
  state.flush();
  state.queues.scan(0, [&](const Queue& queue) {
    if (queue.detour || !queue.declared->moves.empty()) waiting.push_back(queue.number);
    return true;
  });
  Turn turn = turn_of(state);
  for (const QueueNumber number : waiting) {
    Queue& queue = state.queues.edit_at(number);
    if (queue.declared) withdraw_offers(turn, queue);
    if (!queue.detour) continue;
    queue.detour.edit().soundings = 0;
    release_letters(turn, queue, 0);
  }
}

}  // namespace

std::vector<Gap> reconcile(std::span<State* const> shards, WallTime now) {
  leap_counters(shards, now);
  reconcile_topics(shards);
  std::vector<Gap> gaps;
  for (State* sender : shards) {
    for (State* receiver : shards) {
      const Gap gap = reconcile_letters(*sender, *receiver);
      if (gap.lost + gap.forgotten > 0) gaps.push_back(gap);
    }
  }
  if (!gaps.empty())
    std::ranges::for_each(shards, [](State* state) { stop_awaiting_letters(*state); });
  // Only now, since a part that learns of its actors' queue sends letters.
  reconcile_wide_queues(shards);
  reconcile_tasks(shards);
  return gaps;
}

}  // namespace muster::runtime
