#include "runtime/shard/topics/topics.hpp"

#include <algorithm>

#include "runtime/model/text.hpp"
#include "runtime/shard/outbox.hpp"
#include "runtime/shard/topics/feeds.hpp"
#include "runtime/shard/topics/groups.hpp"
#include "runtime/shard/topics/partitions.hpp"
#include "runtime/shard/topics/retention.hpp"

namespace muster::runtime {
namespace {

Error no_room_for_records() {
  return {ErrorCode::no_space, "the disk is nearly full; records can be read but not added"};
}

/// The outbox makes sure that a change reaches the topic's other shards. The reply lets the router
/// take it there first, before it answers the client.
TopicCopy share_topic(Turn& turn, TopicRow& topic, TopicCopy copy) {
  const ShardId shards = turn.state.shards;
  copy.version = turn.next_number();
  for (PartitionId id = 1; id < copy.reach(shards); ++id)
    post(turn, shard_of_partition(copy.topic, shards, id), TopicLetter{copy});
  adopt_topic(turn, topic, std::move(copy));
  return topic.shared;
}

TopicRow& fix_partitions(Turn& turn, const std::string& name) {
  TopicRow& topic = open_topic(turn, name);
  if (topic.shared.fixed) return topic;
  TopicCopy copy = topic.shared;
  copy.fixed = true;
  share_topic(turn, topic, std::move(copy));
  return topic;
}

std::size_t bulk_of_subscriptions(const std::vector<Subscription>& all) {
  std::size_t bytes = 0;
  for (const Subscription& each : all) {
    bytes += each.filter->size();
    for (const Label& note : *each.delivery->notes) bytes += note.name.size() + note.value.size();
  }
  return bytes;
}

bool is_for_deleted_topic(State& state, const AddRecord& record) {
  const TopicRow* topic = state.topics.find(record.topic);
  return topic != nullptr && *record.deletions < topic->shared.deletions->count;
}

/// Null if the record belongs to no partition of this shard.
PartitionRow* partition_for(Turn& turn, const AddRecord& record) {
  TopicTables& tables = turn.state.topics;
  const TopicRow* topic = tables.find(record.topic);
  const bool is_newer = topic == nullptr || topic->shared.deletions->count < *record.deletions;
  if (is_newer || !topic->shared.fixed) {
    // It has overtaken the copy, and knows enough to be stored.
    TopicRow& early = open_topic(turn, record.topic);
    TopicCopy copy = is_newer ? TopicCopy{record.topic} : early.shared;
    if (record.deletions) copy.deletions.edit().count = *record.deletions;
    copy.settings.partitions = record.partitions;
    copy.fixed = true;
    adopt_topic(turn, early, std::move(copy));
    topic = &early;
  }
  const bool here =
      record.partition < topic->partitions.size() && topic->partitions[record.partition] != 0;
  return here ? &tables.partitions.edit_at(topic->partitions[record.partition]) : nullptr;
}

void take_emitted(Turn& turn, AddRecord&& record) {
  State& state = turn.state;
  if (record.partitions == 0) {
    TopicRow& topic = fix_partitions(turn, record.topic);
    place_record(record, topic.shared.settings.width(), topic.turn++);
    if (topic.shared.deletions) record.deletions = topic.shared.deletions->count;
    const ShardId to = shard_of_partition(record.topic, state.shards, record.partition);
    if (to != state.shard) return post(turn, to, TopicLetter{std::move(record)});
  }
  if (is_for_deleted_topic(state, record)) return;
  PartitionRow* partition = partition_for(turn, record);
  if (partition != nullptr && !find_dedup_name(state, *partition, record.dedup))
    append_records(turn, *partition, record);
}

}  // namespace

Reply apply(Turn& turn, AddRecord&& record) {
  if (is_for_deleted_topic(turn.state, record)) return Nothing{};
  PartitionRow* partition = record.partitions > 0 ? partition_for(turn, record) : nullptr;
  if (partition == nullptr) return Error{ErrorCode::invalid, "the partition is not on this shard"};
  if (const auto offset = find_dedup_name(turn.state, *partition, record.dedup))
    return TopicReply{RecordAdded{partition->id, *offset, true}};
  if (turn.low_on_space) return no_room_for_records();
  return TopicReply{RecordAdded{partition->id, append_records(turn, *partition, record)}};
}

Reply apply(Turn& turn, OpenTopic&& open) {
  const TopicRow* known = turn.state.topics.find(open.topic);
  if (turn.low_on_space && (known == nullptr || !known->shared.fixed)) return no_room_for_records();
  return TopicReply{fix_partitions(turn, open.topic).shared};
}

Reply apply(Turn& turn, ConfigureTopic&& configure) {
  TopicRow& topic = open_topic(turn, configure.topic);
  TopicCopy copy = topic.shared;
  TopicSettings& settings = copy.settings;
  const TopicSettings& change = configure.change;
  if (copy.fixed && change.partitions && change.width() != settings.width()) {
    return Error{ErrorCode::invalid, "a topic's partitions are fixed at its first record, and '" +
                                         printable(copy.topic) + "' has " +
                                         std::to_string(settings.width())};
  }
  if (change.partitions) settings.partitions = change.partitions;
  if (change.retention) settings.retention = change.retention;
  if (change.retention_bytes) settings.retention_bytes = change.retention_bytes;
  if (change.dedup_window) settings.dedup_window = change.dedup_window;
  return TopicReply{share_topic(turn, topic, std::move(copy))};
}

Reply apply(Turn& turn, Subscribe&& subscribe) {
  TopicRow& topic = open_topic(turn, subscribe.topic);
  TopicCopy copy = topic.shared;
  std::vector<Subscription>& all = copy.subscriptions;
  auto known = std::ranges::find(all, subscribe.queue, &Subscription::queue);
  if (known != all.end()) {
    if (!subscribe.delivery && (!subscribe.filter || subscribe.filter == known->filter))
      return TopicReply{std::move(copy)};
  } else if (all.size() < limits::subscriptions) {
    // Before the first record both starts are the same, and this one survives a late copy.
    known = all.insert(all.end(), {std::move(subscribe.queue), turn.next_number(),
                                   subscribe.from_earliest || !copy.fixed});
  } else {
    return Error{ErrorCode::too_big, "topic '" + printable(copy.topic) + "' already has " +
                                         std::to_string(limits::subscriptions) + " subscriptions"};
  }
  if (subscribe.delivery) known->delivery = std::move(subscribe.delivery);
  if (subscribe.filter) known->filter = std::move(subscribe.filter);
  if (known->filter->empty()) known->filter = {};
  if (bulk_of_subscriptions(all) > limits::subscription_bytes) {
    return Error{ErrorCode::too_big,
                 "the filters and policies of a topic's subscriptions may have " +
                     std::to_string(limits::subscription_bytes) + " bytes together"};
  }
  return TopicReply{share_topic(turn, topic, std::move(copy))};
}

Reply apply(Turn& turn, Unsubscribe&& unsubscribe) {
  if (turn.state.topics.find(unsubscribe.topic) == nullptr) return Done{};
  TopicRow& topic = open_topic(turn, unsubscribe.topic);
  TopicCopy copy = topic.shared;
  std::erase_if(copy.subscriptions,
                [&](const Subscription& each) { return each.queue == unsubscribe.queue; });
  return TopicReply{share_topic(turn, topic, std::move(copy))};
}

Reply apply(Turn& turn, DeclareTopic&& declare) {
  using Action = DeclareTopic::Action;
  const TopicRow* known = turn.state.topics.find(declare.topic);
  TopicCopy copy = known != nullptr ? known->shared : TopicCopy{declare.topic};
  const bool again = static_cast<bool>(copy.declared);
  if (!again && declare.action != Action::create) return Nothing{};
  TopicDeclaration& declared = copy.declared.edit();
  if (auto error = relabel(declared.notes, declare.notes)) return *error;
  if (auto error = relabel(declared.tags, declare.tags)) return *error;
  if (!again) {
    declared.id = turn.random.next();
    if (turn.state.header.level >= 3) declared.strict_ids = true;
    if (!copy.settings.dedup_window) copy.settings.dedup_window = defaults::message_dedup_window;
  } else if (declare.action == Action::remove) {
    copy.declared = {};
    std::erase_if(copy.subscriptions,
                  [](const Subscription& each) { return static_cast<bool>(each.delivery); });
  } else if (declare.action == Action::create && declared.notes != known->shared.declared->notes) {
    return Error{ErrorCode::conflict, "the topic exists, with other attributes"};
  }
  return TopicReply{share_topic(turn, open_topic(turn, declare.topic), std::move(copy))};
}

Reply apply(Turn& turn, DropTopic&& drop) {
  const TopicRow* known = turn.state.topics.find(drop.topic);
  if (known == nullptr || known->is_gone()) return Count{0};
  const Deletions deletions{known->shared.deletions->count + 1,
                            known->shared.reach(limits::partitions)};
  return TopicReply{share_topic(turn, open_topic(turn, drop.topic),
                                {.topic = drop.topic, .deletions = deletions})};
}

Reply apply(Turn& turn, TopicCopy&& copy) {
  TopicRow& topic = open_topic(turn, copy.topic);
  const TopicCopy& known = topic.shared;
  if (std::pair{copy.deletions->count, copy.version} <=
      std::pair{known.deletions->count, known.version})
    return Done{};
  if (known.fixed && copy.deletions->count == known.deletions->count) {
    if (!copy.fixed && copy.deletions) return Done{};  // A record has overtaken it.
    if (!copy.fixed || copy.settings.width() != known.settings.width())
      return Error{ErrorCode::invalid, "a topic's partitions are fixed at its first record"};
  }
  adopt_topic(turn, topic, std::move(copy));
  return Done{};
}

Reply apply(Turn& turn, TopicCommand&& command) {
  return std::visit([&](auto& each) { return runtime::apply(turn, std::move(each)); }, command);
}

void apply_letter(Turn& turn, TopicLetter&& letter) {
  if (auto* record = std::get_if<AddRecord>(&letter)) return take_emitted(turn, std::move(*record));
  runtime::apply(turn, std::get<TopicCopy>(std::move(letter)));
}

void emit(Turn& turn, AddRecord&& record) {
  record.partition = record.partitions = 0;
  const ShardId home = shard_of_partition(record.topic, turn.state.shards);
  send_letter(turn, home, TopicLetter{std::move(record)});
}

void settle_partitions(Turn& turn) {
  TopicTables& tables = turn.state.topics;
  // A record's jobs can publish events, which are records. Their own jobs publish none.
  for (std::uint32_t budget = 2 * limits::slice; !turn.grown.empty(); apply_inbox(turn)) {
    std::vector<std::uint64_t> grown = std::exchange(turn.grown, {});
    std::sort(grown.begin(), grown.end());
    grown.erase(std::unique(grown.begin(), grown.end()), grown.end());
    for (const std::uint64_t number : grown) {
      PartitionRow& partition = tables.partitions.edit_at(number);
      const TopicCopy& topic = tables.rows.at(partition.topic).shared;
      turn.effects.emplace_back(TopicChanged{topic.topic, partition.id});
      plan_trim(turn, partition, topic.settings);
      budget -= run_feeds(turn, partition, budget);
    }
  }
}

TopicRow& open_topic(Turn& turn, const std::string& name) {
  TopicTables& tables = turn.state.topics;
  if (const std::uint64_t* known = tables.numbers.find(name)) return tables.rows.edit_at(*known);
  const std::uint64_t number = turn.next_number();
  tables.numbers.insert(name, number);
  return tables.rows.insert(number, {.number = number, .shared = {.topic = name}});
}

void adopt_topic(Turn& turn, TopicRow& topic, TopicCopy copy) {
  State& state = turn.state;
  if (copy.deletions->count > topic.shared.deletions->count) {
    delete_groups(turn, topic);
    for (const std::uint64_t number : std::exchange(topic.partitions, {})) {
      if (number != 0) discard(turn, state.topics.partitions.edit_at(number));
    }
  }
  const bool resized = copy.settings.width() != topic.shared.settings.width();
  topic.shared = std::move(copy);
  const TopicCopy& shared = topic.shared;
  if (resized) resize_groups(turn, topic);
  if (!shared.fixed) return;
  for (auto id = static_cast<PartitionId>(topic.partitions.size()); id < shared.settings.width();
       ++id) {
    const bool here = shard_of_partition(shared.topic, state.shards, id) == state.shard;
    const std::uint64_t number = topic.partitions.emplace_back(here ? turn.next_number() : 0);
    if (here)
      state.topics.partitions.insert(number, {.number = number, .topic = topic.number, .id = id});
  }
  for (const std::uint64_t number : topic.partitions) {
    if (number == 0) continue;
    PartitionRow& partition = state.topics.partitions.edit_at(number);
    match_feeds(turn, partition, shared.subscriptions);
    trim_soon(turn, partition);
  }
}

}  // namespace muster::runtime
