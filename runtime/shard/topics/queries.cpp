#include "runtime/shard/topics/queries.hpp"

#include <algorithm>

#include "runtime/model/overloaded.hpp"
#include "runtime/model/text.hpp"
#include "runtime/shard/topics/groups.hpp"
#include "runtime/shard/topics/partitions.hpp"

namespace muster::runtime {
namespace {

Reply show_topic(State& state, const ShowTopic& show) {
  const TopicRow* topic = state.topics.find(show.topic);
  if (topic == nullptr || topic->is_gone()) return Nothing{};
  TopicInfo info{show.topic, topic->shared.settings, topic->shared.fixed};
  info.declared = topic->shared.declared;
  for (const Subscription& subscription : topic->shared.subscriptions)
    info.subscriptions.push_back(
        {subscription.queue, 0, subscription.delivery, subscription.filter});
  for (const std::uint64_t number : topic->partitions) {
    if (number == 0) continue;
    const PartitionRow& partition = state.topics.partitions.at(number);
    info.partitions.push_back({partition.id, partition.earliest, partition.end, partition.bytes});
    for (std::size_t i = 0; i < partition.feeds.size(); ++i)
      info.subscriptions.at(i).lag += partition.end - partition.feeds[i].next;
  }
  for (std::size_t i = 0; show.with_groups && i < topic->groups.size(); ++i) {
    const GroupRow& group = state.topics.groups.at(topic->groups[i].number);
    info.groups.push_back({topic->groups[i].name, group.generation, {}, group.seats});
    for (const GroupMember& member : group.members)
      info.groups.back().members.push_back(member.name);
  }
  return TopicReply{std::move(info)};
}

/// A topic is listed by its home alone.
Reply scan_topics(State& state, const ScanTopics& scan) {
  TopicPage page;
  std::size_t seen = 0;
  state.flush();
  state.topics.rows.scan(scan.cursor, [&](const TopicRow& topic) {
    if (++seen > std::clamp(scan.count, 1U, limits::jobs_per_reply)) {
      page.cursor = topic.number;
    } else if (shard_of_partition(topic.shared.topic, state.shards) == state.shard &&
               !topic.is_gone() && (topic.shared.declared || !scan.only_declared)) {
      page.topics.push_back(topic.shared.topic);
    }
    return page.cursor == 0;
  });
  return TopicReply{std::move(page)};
}

/// Elsewhere such a read waits. Here it would skip the new topic's first records in silence.
Error past_deleted_topic(const std::string& topic, const PartitionStart& wanted, Offset end) {
  return {ErrorCode::out_of_range,
          "offset " + std::to_string(wanted.start.offset) + " is past the end of partition " +
              std::to_string(wanted.partition) + " of topic '" + printable(topic) + "', which is " +
              std::to_string(end) + ": a topic of that name was deleted"};
}

Reply read_partitions(State& state, const ReadPartitions& read) {
  const TopicRow* topic = state.topics.find(read.topic);
  std::uint32_t count = std::min(read.count, limits::records_per_reply);
  std::size_t bytes = std::min(read.bytes, limits::record_reply_bytes);
  Records records;
  for (const PartitionStart& wanted : read.starts) {
    const bool exists = topic != nullptr && wanted.partition < topic->partitions.size() &&
                        topic->partitions[wanted.partition] != 0;
    const PartitionRow empty{.id = wanted.partition};
    const PartitionRow& partition =
        exists ? state.topics.partitions.at(topic->partitions[wanted.partition]) : empty;
    if (topic != nullptr && topic->shared.deletions && wanted.start.at == Start::At::offset &&
        wanted.start.offset > partition.end)
      return past_deleted_topic(read.topic, wanted, partition.end);
    const RecordRun& run =
        records.runs.emplace_back(read_run(state, partition, wanted.start, count, bytes));
    bytes -= std::min(bytes, run.packed.size());
    count = bytes > 0 ? count - run.count : 0;
  }
  return TopicReply{std::move(records)};
}

}  // namespace

Reply answer_for_topics(State& state, const LogTime& now, const TopicQuery& query) {
  const Overloaded reply_to{
      [&](const ShowTopic& show) { return show_topic(state, show); },
      [&](const ScanTopics& scan) { return scan_topics(state, scan); },
      [&](const ReadPartitions& read) { return read_partitions(state, read); },
      [&](const CheckMember& member) -> Reply {
        auto assignment = standing_assignment(state, now.active, member.join);
        if (!assignment) return Nothing{};
        return TopicReply{std::move(*assignment)};
      }};
  return std::visit(reply_to, query);
}

}  // namespace muster::runtime
