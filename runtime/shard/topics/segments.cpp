#include "runtime/shard/topics/segments.hpp"

namespace muster::runtime {
namespace {

Segment segment_at(std::string_view key, std::string_view packed) {
  return {.first = key_number(key, 17), .end = key_number(key, 9), .packed = packed};
}

}  // namespace

void Segments::append(std::uint64_t partition, Offset first, Offset end, std::string packed) {
  weight_ += packed.size();
  appended_.emplace(key(partition, end, first), std::move(packed));
}

void Segments::drop(std::uint64_t partition, Offset first, Offset end, std::size_t bytes) {
  std::string dropped = key(partition, end, first);
  if (appended_.erase(dropped) == 1) return;
  dropped_[partition].push_back(std::move(dropped));
  weight_ += bytes;
}

bool Segments::read(std::uint64_t partition, Offset from,
                    const std::function<bool(const Segment&)>& visit) {
  const std::string begin = key(partition, from + 1, 0);
  const std::string end = key(partition + 1, 0, 0);
  auto fresh = appended_.lower_bound(begin);
  const auto last = appended_.lower_bound(end);
  bool goes_on = true;
  if (fresh == last || segment_at(fresh->first, {}).first > from) {
    store_.scan_once(begin, end, [&](std::string_view stored, std::string_view packed) {
      return goes_on = visit(segment_at(stored, packed));
    });
  }
  for (; goes_on && fresh != last; ++fresh)
    goes_on = visit(segment_at(fresh->first, fresh->second));
  return goes_on;
}

void Segments::flush() {
  for (const auto& [partition, keys] : dropped_) {
    for (const std::string& dropped : keys) store_.erase(dropped);
  }
  for (const auto& [appended, packed] : appended_) store_.put(appended, packed);
  dropped_.clear();
  appended_.clear();
  weight_ = 0;
}

std::string Segments::key(std::uint64_t partition, Offset end, Offset first) const {
  std::string bytes(1, tag_);
  for (const std::uint64_t number : {partition, end, first}) append_key(bytes, number);
  return bytes;
}

}  // namespace muster::runtime
