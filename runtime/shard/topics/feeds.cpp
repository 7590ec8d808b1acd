#include "runtime/shard/topics/feeds.hpp"

#include <algorithm>

#include "runtime/model/packed_records.hpp"
#include "runtime/model/text.hpp"
#include "runtime/shard/jobs/adding.hpp"
#include "runtime/shard/outbox.hpp"
#include "runtime/shard/topics/notifications.hpp"
#include "runtime/shard/topics/partitions.hpp"

namespace muster::runtime {
namespace {

constexpr std::size_t feed_unit_bytes = 4 << 10;
constexpr Millis wait_for_space{1000};
constexpr std::string_view too_costly =
    "its record has too many values for the subscription's filter to test; redrive it if it is "
    "wanted";

bool can_feed(const State& state, const PartitionRow& partition, const Feed& feed) {
  return feed.next < partition.end &&
         feed.letter <= state.header.letters[shard_of_queue(feed.queue, state.shards)].delivered;
}

void plan_feeds(Turn& turn, PartitionRow& partition) {
  const bool has_work = std::ranges::any_of(
      partition.feeds, [&](const Feed& feed) { return can_feed(turn.state, partition, feed); });
  const ElapsedTime when = turn.now.elapsed + (turn.low_on_space ? wait_for_space : Millis{0});
  turn.state.set_timer(Timer::feed, partition.number, partition.feed_at,
                       has_work ? std::optional{when} : std::nullopt);
}

std::optional<bool> judge(State& state, const Filter& filter, const RecordView& record,
                          const Message& message) {
  const Judgement judgement = filter.judge(record.key, record.body, message.attributes);
  // A step, and reading a byte of JSON, each take about as long as copying four bytes.
  charge_comparisons(state, (judgement.steps + record.body.size()) / 16);
  return judgement.takes;
}

/// Returns how many units of budget it has used, which may be more than it had.
std::size_t feed_slice(Turn& turn, const PartitionRow& partition, Feed& feed,
                       std::uint32_t budget) {
  State& state = turn.state;
  const ShardId home = shard_of_queue(feed.queue, state.shards);
  RecordRun run = read_run(state, partition, {.offset = feed.next}, std::min(budget, limits::slice),
                           state.budget_bytes / 4);
  const TopicCopy& topic = state.topics.rows.at(partition.topic).shared;
  const std::string source = " of partition " + std::to_string(partition.id) + " of topic '" +
                             printable(topic.topic) + "'";
  const Subscription& subscription =
      *std::ranges::find(topic.subscriptions, feed.subscription, &Subscription::number);
  const Filter* filter =
      subscription.filter ? state.topics.filters.find(*subscription.filter) : nullptr;
  const std::uint64_t written = state.header.letters[home].written;
  std::uint32_t judged = 0;
  for_each_record(run, [&](Offset offset, const RecordView& record) {
    if (filter != nullptr && judged > 0 && !turn.budget.allows(Share::background)) return;
    ++judged;
    Message message = filter != nullptr || subscription.delivery ? message_in(record) : Message{};
    const std::optional<bool> taken =
        filter != nullptr ? judge(state, *filter, record, message) : true;
    if (taken == false) return;
    FollowUp job{.job = {feed.queue, std::string{record.body}},
                 .cause = "record " + std::to_string(offset) + source};
    if (subscription.delivery) {
      make_notification(job, std::move(message),
                        {topic, subscription, partition.id, offset, record, state.header.level});
    } else if (!record.key.empty()) {
      job.job.options.scheduling.edit().key = record.key;
    }
    if (!taken) job.fatal_error = std::string{too_costly};
    job.job.options.from_event = record.is_event;
    home == state.shard ? add_follow_up(turn, std::move(job)) : post(turn, home, std::move(job));
  });
  run.count = judged;
  feed.next += run.count;
  charge(state, run.packed.size());
  if (home != state.shard && state.header.letters[home].written > written) {
    feed.letter = state.header.letters[home].written;
    state.topics.awaited_letters.insert({home, feed.letter, partition.number});
  }
  return std::max<std::size_t>(run.count, 1 + run.packed.size() / feed_unit_bytes);
}

}  // namespace

void match_feeds(Turn& turn, PartitionRow& partition,
                 const std::vector<Subscription>& subscriptions) {
  boost::unordered_flat_map<std::uint64_t, Feed> known;
  for (Feed& feed : std::exchange(partition.feeds, {}))
    known.try_emplace(feed.subscription, std::move(feed));
  for (const Subscription& wanted : subscriptions) {
    const auto feed = known.find(wanted.number);
    const Offset start = wanted.from_earliest ? partition.earliest : partition.end;
    partition.feeds.push_back(feed != known.end() ? feed->second
                                                  : Feed{wanted.queue, wanted.number, start});
  }
  plan_feeds(turn, partition);
}

std::uint32_t run_feeds(Turn& turn, PartitionRow& partition, std::uint32_t budget) {
  std::size_t used = 0;
  // They take turns, so that one that is far behind does not starve the others.
  for (std::size_t n = 0; n < partition.feeds.size() && used < budget && !turn.low_on_space; ++n) {
    if (!turn.budget.allows(Share::background)) break;
    Feed& feed = partition.feeds[partition.feed_turn++ % partition.feeds.size()];
    if (can_feed(turn.state, partition, feed))
      used += feed_slice(turn, partition, feed, static_cast<std::uint32_t>(budget - used));
  }
  plan_feeds(turn, partition);
  return static_cast<std::uint32_t>(std::min<std::size_t>(used, budget));
}

void resume_feeds(Turn& turn, ShardId shard) {
  State& state = turn.state;
  while (const auto awaited = state.topics.awaited_letters.first(shard)) {
    if (awaited->order > state.header.letters[shard].delivered) return;
    state.topics.awaited_letters.erase(*awaited);
    if (PartitionRow* partition = state.topics.partitions.edit(awaited->item))
      plan_feeds(turn, *partition);
  }
}

}  // namespace muster::runtime
