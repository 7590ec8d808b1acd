#include <map>

#include "runtime/shard/recovery/reconcile.hpp"
#include "runtime/shard/topics/groups.hpp"
#include "runtime/shard/topics/topics.hpp"

namespace muster::runtime {
namespace {

/// More than a lost tail can have used. A member may still know a generation from there.
constexpr Generation generation_leap = Generation{1} << 32;

/// The latest that any shard knows of each topic, with the partitions that its records are in.
std::map<std::string, TopicCopy> find_topics(std::span<State* const> shards) {
  std::map<std::string, TopicCopy> latest;
  std::map<std::pair<std::string, std::uint64_t>, PartitionId> fixed;  // By name and deletions.
  for (State* state : shards) {
    state->flush();
    state->topics.rows.scan(0, [&](const TopicRow& topic) {
      const TopicCopy& copy = topic.shared;
      TopicCopy& known = latest.try_emplace(copy.topic, copy).first->second;
      const PartitionId reach =
          std::max(known.reach(limits::partitions), copy.reach(limits::partitions));
      if (std::pair{copy.deletions->count, copy.version} >
          std::pair{known.deletions->count, known.version})
        known = copy;
      if (known.deletions) known.deletions.edit().partitions = reach;
      if (copy.fixed) fixed[{copy.topic, copy.deletions->count}] = copy.settings.width();
      return true;
    });
  }
  for (auto& [name, copy] : latest) {
    const auto partitions = fixed.find({name, copy.deletions->count});
    if (partitions == fixed.end()) continue;
    copy.fixed = true;
    copy.settings.partitions = partitions->second;
  }
  return latest;
}

Offset end_of_partition(std::span<State* const> shards, const std::string& name, PartitionId id) {
  State& state = *shards[shard_of_partition(name, shards.front()->shards, id)];
  const TopicRow* topic = state.topics.find(name);
  if (topic == nullptr || id >= topic->partitions.size()) return 0;
  return state.topics.partitions.at(topic->partitions[id]).end;
}

/// A group that is ahead of a partition would skip the records that take the lost ones' offsets.
void reconcile_groups(std::span<State* const> shards, const std::string& name, State& home) {
  Turn turn = turn_of(home);
  TopicRow& topic = open_topic(turn, name);
  topic.last_generation += generation_leap;
  for (const NamedGroup& named : topic.groups) {
    GroupRow& group = home.topics.groups.edit_at(named.number);
    fence_group(turn, topic, group);
    for (Seat& seat : group.seats) {
      const Offset end = end_of_partition(shards, name, seat.partition);
      if (seat.committed > end) seat.committed = end;
    }
  }
}

}  // namespace

void reconcile_topics(std::span<State* const> shards) {
  const auto count = static_cast<ShardId>(shards.size());
  for (auto& [name, copy] : find_topics(shards)) {
    State& home = *shards[shard_of_partition(name, count)];
    copy.version = ++home.header.last_number;
    for (PartitionId id = 0; id < copy.reach(count); ++id) {
      State& state = *shards[shard_of_partition(name, count, id)];
      Turn turn = turn_of(state);
      adopt_topic(turn, open_topic(turn, name), copy);
    }
    reconcile_groups(shards, name, home);
  }
}

}  // namespace muster::runtime
