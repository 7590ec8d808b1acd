#include "runtime/shard/topics/retention.hpp"

#include <vector>

#include "runtime/model/packed_records.hpp"
#include "runtime/shard/topics/feeds.hpp"
#include "runtime/shard/topics/partitions.hpp"

namespace muster::runtime {
namespace {

/// Records stay up to this much past their retention, so that each does not need a tick.
constexpr Millis trim_interval{250};
constexpr Millis wait_for_feeds{1000};
constexpr std::size_t trim_unit_bytes = 4 << 10;

void trim_by(Turn& turn, PartitionRow& partition, ElapsedTime time) {
  if (partition.trim_at && *partition.trim_at <= time) return;
  turn.state.set_timer(Timer::retention, partition.number, partition.trim_at, time);
}

/// The newest record stays however large it is.
bool is_too_large(const PartitionRow& partition, const TopicSettings& settings) {
  const std::uint64_t most = settings.retention_bytes.value_or(0);
  return most > 0 && partition.bytes > most && partition.earliest + 1 < partition.end;
}

std::optional<ElapsedTime> expiry_of(ElapsedTime stored, const TopicSettings& settings) {
  const Millis retention = settings.retention.value_or(defaults::topic_retention);
  return retention > Millis{0} ? std::optional{stored + retention} : std::nullopt;
}

}  // namespace

void plan_trim(Turn& turn, PartitionRow& partition, const TopicSettings& settings) {
  if (is_too_large(partition, settings)) {
    trim_by(turn, partition, turn.served() + trim_interval);
  } else if (const auto expiry = expiry_of(turn.served() + Millis{1}, settings)) {
    trim_by(turn, partition, *expiry);
  }
}

void trim_soon(Turn& turn, PartitionRow& partition) {
  if (partition.earliest < partition.end) trim_by(turn, partition, turn.served());
}

void discard(Turn& turn, PartitionRow& partition) {
  partition.discarded = true;
  const std::string& topic = turn.state.topics.rows.at(partition.topic).shared.topic;
  turn.effects.emplace_back(TopicChanged{topic, partition.id});
  match_feeds(turn, partition, {});
  trim_by(turn, partition, turn.served());
}

std::uint32_t trim(Turn& turn, PartitionRow& partition, std::uint32_t budget) {
  State& state = turn.state;
  const ElapsedTime now = turn.served();
  const TopicCopy& topic = state.topics.rows.at(partition.topic).shared;
  state.set_timer(Timer::retention, partition.number, partition.trim_at, std::nullopt);
  if (topic.version == 0 && !partition.discarded) return 1;  // Its settings are on their way.
  Offset needed = partition.end;
  for (const Feed& feed : partition.feeds) needed = std::min(needed, feed.next);

  struct Spent {
    Offset first;
    Offset end;
    std::size_t bytes;
  };
  std::vector<Spent> spent;
  std::size_t used = 0;
  std::optional<ElapsedTime> again;
  read_segments(state, partition, partition.earliest, [&](const Segment& segment) {
    std::string_view rest = segment.packed;
    for (Offset offset = segment.first; offset < segment.end; ++offset) {
      const RecordView record = unpack_record(rest);
      if (offset < partition.earliest) continue;
      const auto expiry = expiry_of(ElapsedTime{record.elapsed}, topic.settings);
      if (!partition.discarded && !is_too_large(partition, topic.settings) &&
          (!expiry || *expiry > now)) {
        if (expiry) again = std::max(*expiry, now + trim_interval);
        return false;
      }
      if (offset >= needed) {
        again = now + wait_for_feeds;
        return false;
      }
      ++partition.earliest;
      partition.dropped_wall = record.wall;
      partition.bytes -= record.packed.size();
    }
    spent.push_back({segment.first, segment.end, segment.packed.size()});
    used += 1 + segment.packed.size() / trim_unit_bytes;
    if (used >= budget) again = now;
    return used < budget;
  });

  for (const Spent& segment : spent) {
    if (segment.first < partition.tail_first) {
      state.topics.segments.drop(partition.number, segment.first, segment.end, segment.bytes);
    } else {
      partition.tail = {};
      partition.tail_first = partition.end;
    }
  }
  if (again) {
    trim_by(turn, partition, *again);
  } else if (partition.discarded) {
    state.topics.partitions.erase(std::uint64_t{partition.number});
  }
  return static_cast<std::uint32_t>(std::clamp<std::size_t>(used, 1, budget));
}

}  // namespace muster::runtime
