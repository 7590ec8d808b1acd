#include "runtime/storage/log/catalogue.hpp"

#include <algorithm>
#include <utility>

namespace muster::runtime {

void Catalogue::add(const Contents& contents, std::uint64_t data_offset) {
  Usage& usage = usage_[contents.segment];
  usage.written += overhead;
  for (const auto& [shard, head] : contents.heads) move_head(logs_[shard], head);
  for (const RecordedEntry& entry : contents.entries) {
    const std::uint64_t offset = std::exchange(data_offset, data_offset + entry.size);
    usage.written += entry.size + overhead;
    ShardLog& log = logs_[entry.shard];
    if (entry.index < log.head.first || entry.index > log.head.last) continue;
    Place& place = log.places[entry.index - log.head.first];
    vacate(place);
    place = {contents.segment, offset, entry.size, entry.checksum, entry.term, entry.kind};
    usage.alive += entry.size + overhead;
  }
}

void Catalogue::forget_before(SegmentNumber oldest) {
  usage_.erase(usage_.begin(), usage_.lower_bound(oldest));
}

LogHead Catalogue::head(ShardId shard) const {
  const auto log = logs_.find(shard);
  return log != logs_.end() ? log->second.head : LogHead{};
}

std::vector<RecordedHead> Catalogue::heads() const {
  std::vector<RecordedHead> heads;
  heads.reserve(logs_.size());
  for (const auto& [shard, log] : logs_) heads.push_back({shard, log.head});
  return heads;
}

std::optional<Catalogue::Place> Catalogue::find(EntryName name) const {
  const LogHead range = head(name.shard);
  if (name.index < range.first || name.index > range.last) return std::nullopt;
  const Place& place = logs_.at(name.shard).places[name.index - range.first];
  return place.segment != 0 ? std::optional{place} : std::nullopt;
}

std::optional<SegmentNumber> Catalogue::oldest_in_use() const {
  const auto used =
      std::ranges::find_if(usage_, [](const auto& slot) { return slot.second.alive > 0; });
  return used != usage_.end() ? std::optional{used->first} : std::nullopt;
}

std::deque<Catalogue::EntryName> Catalogue::entries_in(SegmentNumber segment) const {
  std::deque<EntryName> names;
  for (const auto& [shard, log] : logs_) {
    for (LogIndex index = log.head.first; const Place& place : log.places) {
      if (place.segment == segment) names.push_back({shard, index});
      ++index;
    }
  }
  return names;
}

std::int64_t Catalogue::excess_from(SegmentNumber oldest) const {
  std::int64_t excess = 0;
  for (auto slot = usage_.lower_bound(oldest); slot != usage_.end(); ++slot)
    excess += static_cast<std::int64_t>(slot->second.written - 2 * slot->second.alive);
  return excess;
}

void Catalogue::move_head(ShardLog& log, const LogHead& head) {
  // A log that starts again after a snapshot keeps nothing, wherever that is.
  const std::size_t cut = head.first < log.head.first ? SIZE_MAX : head.first - log.head.first;
  for (std::size_t n = 0; n < cut && !log.places.empty(); ++n, log.places.pop_front())
    vacate(log.places.front());
  const std::size_t count = head.last + 1 - head.first;
  for (; log.places.size() > count; log.places.pop_back()) vacate(log.places.back());
  log.places.resize(count);
  log.head = head;
}

void Catalogue::vacate(const Place& place) {
  if (place.segment != 0) usage_.at(place.segment).alive -= place.size + overhead;
}

}  // namespace muster::runtime
