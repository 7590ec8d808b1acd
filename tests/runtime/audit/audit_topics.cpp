#include <algorithm>

#include "runtime/model/packed_records.hpp"
#include "tests/runtime/audit/auditor.hpp"

namespace muster::runtime::test {
namespace {

/// Its segments and its tail must hold every record from the earliest on, and little else.
void audit_records(Auditor& auditor, const PartitionRow& partition) {
  std::optional<Offset> next;
  std::uint64_t bytes = 0;
  const auto take = [&](Offset first, Offset end, std::string_view packed) {
    Auditor::check(next ? first == *next : first <= partition.earliest, "records have no gaps");
    for (Offset offset = first; offset < end; ++offset) {
      const std::size_t size = unpack_record(packed).packed.size();
      Auditor::check(size > 0, "a segment has all its records");
      if (offset >= partition.earliest) bytes += size;
    }
    Auditor::check(packed.empty(), "a segment has only its records");
    next = end;
  };
  for (const IndexKey& key : auditor.group('R', partition.number)) {
    Auditor::check(key.order > partition.earliest, "a segment goes with its last record");
    take(key.item, key.order, auditor.bytes_of(auditor.expect('R', key)));
  }
  take(partition.tail_first, partition.end, partition.tail);
  Auditor::check(bytes == partition.bytes, "a partition's bytes are counted");
}

void audit_partition(Auditor& auditor, const TopicCopy& topic, const PartitionRow& partition) {
  audit_records(auditor, partition);
  auditor.expect_timer(Timer::retention, partition.trim_at, partition.number);
  auditor.expect_timer(Timer::feed, partition.feed_at, partition.number);
  Auditor::check(partition.trim_at || partition.earliest == partition.end || topic.version == 0 ||
                     topic.settings.retention == Millis{0},
                 "records that will expire have a timer");
  Auditor::check(partition.feeds.size() == topic.subscriptions.size(), "a subscription has feeds");
  const std::vector<LetterCounts>& post = auditor.header.letters;
  for (const Feed& feed : partition.feeds) {
    const ShardId to = shard_of_queue(feed.queue, static_cast<ShardId>(post.size()));
    const bool awaits = feed.letter > post[to].delivered;
    if (awaits) auditor.expect('W', IndexKey{to, feed.letter, partition.number});
    Auditor::check(feed.next >= partition.earliest, "no feed is overtaken by retention");
    Auditor::check(feed.next == partition.end || awaits || partition.feed_at, "no feed is stuck");
  }
}

void audit_group(Auditor& auditor, const TopicRow& topic, const GroupRow& group) {
  Auditor::check(group.seats.size() == topic.shared.settings.width(), "a partition has a seat");
  Auditor::check(group.review_at.has_value() != group.members.empty(), "members have a timer");
  if (group.review_at)
    auditor.expect('t', timer_key(Timer::member, *group.review_at, group.number));
  std::size_t seated = 0;
  for (const GroupMember& member : group.members) {
    const std::size_t held = std::ranges::count(group.seats, member.name, &Seat::holder);
    const std::size_t share = group.seats.size() / group.members.size();
    Auditor::check(held == share || held == share + 1, "members have even shares");
    seated += held;
  }
  Auditor::check(group.members.empty() || seated == group.seats.size(), "every seat is held");
}

}  // namespace

void audit_topics(Auditor& auditor) {
  for (const auto& [number, topic] : auditor.roots<TopicRow>('T')) {
    auditor.expect('N', topic.shared.topic);
    for (const std::uint64_t partition : topic.partitions) {
      if (partition != 0)
        audit_partition(auditor, topic.shared, auditor.take<PartitionRow>('P', partition));
    }
    for (const NamedGroup& group : topic.groups)
      audit_group(auditor, topic, auditor.take<GroupRow>('G', group.number));
  }
  for (const auto& [key, partition] : auditor.rows<PartitionRow>('P')) {
    if (!partition.discarded) continue;
    auditor.expect('P', key);
    Auditor::check(partition.trim_at.has_value(), "a discarded partition has a timer");
    audit_partition(auditor, {}, partition);
  }
  for (const IndexKey& timer : auditor.group('t', static_cast<std::uint64_t>(Timer::record_name))) {
    auditor.expect('t', timer);
    auditor.expect('D', auditor.take<std::string>('K', timer.item));
  }
  // A feed that has ended leaves its last letter to be cleared by the receipt.
  for (std::uint64_t to = 0; to < auditor.header.letters.size(); ++to) {
    for (const IndexKey& awaited : auditor.group('W', to)) {
      if (awaited.order > auditor.header.letters[to].delivered) auditor.expect('W', awaited);
    }
  }
}

}  // namespace muster::runtime::test
