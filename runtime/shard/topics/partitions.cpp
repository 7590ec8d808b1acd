#include "runtime/shard/topics/partitions.hpp"

#include "runtime/model/packed_records.hpp"

namespace muster::runtime {
namespace {

/// Just below what the store keeps in blob files. Each compaction rewrites a share of those, which
/// would make appending slower as a topic grows.
constexpr std::size_t segment_bytes = 4000;

void seal_tail(State& state, PartitionRow& partition) {
  std::string& tail = partition.tail;
  // A copy has no room to spare, and leaves the tail its buffer.
  state.topics.segments.append(partition.number, partition.tail_first, partition.end,
                               tail.size() > segment_bytes ? std::move(tail) : std::string{tail});
  tail.clear();
  partition.tail_first = partition.end;
}

void append_record(State& state, PartitionRow& partition, const RecordView& record) {
  std::string& tail = partition.tail;
  const std::size_t most =
      record_overhead + record.key.size() + record.body.size() + record.message.size();
  if (!tail.empty() && tail.size() + most > segment_bytes) seal_tail(state, partition);
  const std::size_t before = tail.size();
  pack_record(tail, record);
  partition.bytes += tail.size() - before;
  ++partition.end;
  if (tail.size() >= segment_bytes) seal_tail(state, partition);
}

std::string record_name_key(const PartitionRow& partition, const std::string& name) {
  std::string key;
  append_key(key, partition.number);
  return key.append(name);
}

void take_record_name(Turn& turn, const PartitionRow& partition, const std::string& name) {
  TopicTables& tables = turn.state.topics;
  const TopicSettings& settings = tables.rows.at(partition.topic).shared.settings;
  const Millis window = settings.dedup_window.value_or(defaults::dedup_window);
  const std::uint64_t subject = turn.next_number();
  tables.dedup_names.insert(tables.dedup_keys.insert(subject, record_name_key(partition, name)),
                            partition.end);
  turn.state.timers.insert(timer_key(Timer::record_name, turn.now.elapsed + window, subject));
}

/// Times never go back within a partition, so it takes a few dozen reads at most. If retention has
/// taken records of that time, the offset is one of theirs, so that they are not skipped silently.
Offset first_since(State& state, const PartitionRow& partition, WallTime time) {
  const Millis wanted = std::chrono::floor<Millis>(time.time_since_epoch());
  Offset low = partition.earliest;
  if (low > 0 && wanted <= partition.dropped_wall) return low - 1;
  for (Offset high = partition.end; low < high;) {
    const Offset middle = low + (high - low) / 2;
    const RecordRun run = read_run(state, partition, {.offset = middle}, 1, 0);
    std::string_view packed = run.packed;
    if (unpack_record(packed).wall < wanted) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

Offset offset_of(State& state, const PartitionRow& partition, const Start& start) {
  switch (start.at) {
    case Start::At::earliest: return partition.earliest;
    case Start::At::latest: return partition.end;
    case Start::At::time: return first_since(state, partition, start.time);
    case Start::At::offset: break;
  }
  return start.offset;
}

}  // namespace

Offset append_records(Turn& turn, PartitionRow& partition, const AddRecord& record) {
  using std::chrono::floor;
  const Offset first = partition.end;
  if (!record.dedup.empty()) take_record_name(turn, partition, record.dedup);
  partition.last_wall =
      std::max(partition.last_wall, floor<Millis>(turn.now.wall.time_since_epoch()));
  const std::string message = record.message ? encode(*record.message) : "";
  RecordView view{.key = record.key,
                  .body = record.body,
                  .wall = partition.last_wall,
                  .elapsed = std::chrono::ceil<Millis>(turn.served().time_since_epoch()),
                  .is_event = record.is_event,
                  .message = message};
  append_record(turn.state, partition, view);
  view.message = {};
  for (const std::string& body : record.more_bodies) {
    view.body = body;
    append_record(turn.state, partition, view);
  }
  if (turn.grown.empty() || turn.grown.back() != partition.number)
    turn.grown.push_back(partition.number);
  return first;
}

std::optional<Offset> find_dedup_name(State& state, const PartitionRow& partition,
                                      const std::string& name) {
  if (name.empty()) return std::nullopt;
  const Offset* offset = state.topics.dedup_names.find(record_name_key(partition, name));
  return offset != nullptr ? std::optional{*offset} : std::nullopt;
}

void drop_record_name(Turn& turn, const IndexKey& timer) {
  TopicTables& tables = turn.state.topics;
  tables.dedup_names.erase(tables.dedup_keys.at(timer.item));
  tables.dedup_keys.erase(timer.item);
  turn.state.timers.erase(timer);
}

void read_segments(State& state, const PartitionRow& partition, Offset from,
                   const std::function<bool(const Segment&)>& visit) {
  if (from < partition.tail_first && !state.topics.segments.read(partition.number, from, visit))
    return;
  if (!partition.tail.empty()) visit({partition.tail_first, partition.end, partition.tail});
}

RecordRun read_run(State& state, const PartitionRow& partition, const Start& start,
                   std::uint32_t count, std::size_t bytes) {
  RecordRun run{partition.id, partition.earliest, partition.end,
                offset_of(state, partition, start)};
  if (count == 0 || run.first < run.earliest || run.first >= run.end) return run;
  read_segments(state, partition, run.first, [&](const Segment& segment) {
    const Offset records = segment.end - segment.first;
    if (segment.first >= run.first && run.count + records <= count &&
        run.packed.size() + segment.packed.size() <= bytes) {
      run.packed += segment.packed;
      run.count += static_cast<std::uint32_t>(records);
      return run.count < count;
    }
    std::string_view rest = segment.packed;
    for (Offset offset = segment.first; offset < segment.end && run.count < count; ++offset) {
      const std::string_view packed = unpack_record(rest).packed;
      if (offset < run.first) continue;
      if (run.count > 0 && run.packed.size() + packed.size() > bytes) return false;
      run.packed += packed;
      ++run.count;
    }
    return run.count < count;
  });
  return run;
}

}  // namespace muster::runtime
