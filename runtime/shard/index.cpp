#include "runtime/shard/index.hpp"

#include <algorithm>

#include "runtime/model/storage_fault.hpp"

namespace muster::runtime {
namespace {

using Direction = StateStore::Direction;

constexpr std::size_t read_ahead = 256;
constexpr std::size_t max_window_keys = 4096;
/// Of all windows together, where a window itself counts as two. Past it they are all dropped.
constexpr std::size_t max_cached_keys = 128 << 10;
constexpr std::size_t bytes_per_key = 64;

IndexKey end_of(std::uint64_t group) { return {group + 1, 0, 0}; }

/// Returns whether it was there.
bool take_key(std::set<IndexKey>& keys, const IndexKey& key) {
  const auto found = keys.empty() || *keys.begin() == key ? keys.begin() : keys.find(key);
  if (found == keys.end()) return false;
  keys.erase(found);
  return true;
}

}  // namespace

void Index::insert(const IndexKey& key) {
  Keys& keys = inserted_[key.group];
  keys.insert(keys.end(), key);
  ++inserted_keys_;
}

void Index::erase(const IndexKey& key) {
  if (const auto fresh = inserted_.find(key.group);
      fresh != inserted_.end() && take_key(fresh->second, key)) {
    --inserted_keys_;
    if (fresh->second.empty()) inserted_.erase(fresh);
    return;
  }
  erased_.insert(erased_.end(), key);
  if (const auto window = windows_.find(key.group); window != windows_.end())
    take_key(window->second.keys, key);
}

std::uint64_t Index::open(std::uint64_t group) {
  windows_[group].end = end_of(group);
  window_growth_ += 2;
  return group;
}

IndexKey Index::front(std::uint64_t group) {
  if (const auto key = first(group)) return *key;
  throw StorageFault{std::string{"a key is missing from index "} + tag_};
}

std::optional<IndexKey> Index::first(std::uint64_t group) {
  const auto [slot, opened] = windows_.try_emplace(group);
  Window& window = slot->second;
  if (opened) window.end = {group, 0, 0};
  if (window.keys.empty() && window.end != end_of(group)) widen(group, window);

  IndexKey first = window.keys.empty() ? end_of(group) : *window.keys.begin();
  if (const Keys& fresh = inserted_in(group); !fresh.empty())
    first = std::min(first, *fresh.begin());
  if (first.group != group) return std::nullopt;
  return first;
}

std::vector<IndexKey> Index::read(std::uint64_t group, std::uint64_t from, std::size_t count) {
  const auto front = first(group);
  if (!front) return {};
  const IndexKey begin = std::max(*front, {group, from, 0});
  std::vector<IndexKey> keys = read_stored(begin, Direction::forward, count);
  const Keys& inserted = inserted_in(group);
  auto fresh = inserted.lower_bound(begin);
  for (std::size_t n = 0; n < count && fresh != inserted.end(); ++n) keys.push_back(*fresh++);
  std::sort(keys.begin(), keys.end());
  keys.resize(std::min(count, keys.size()));
  return keys;
}

std::vector<IndexKey> Index::read_last(std::uint64_t group, std::size_t count) {
  const auto front = first(group);
  if (!front) return {};
  std::vector<IndexKey> keys = read_stored(*front, Direction::backward, count);
  const Keys& inserted = inserted_in(group);
  std::copy_n(inserted.rbegin(), std::min(count, inserted.size()), std::back_inserter(keys));
  std::sort(keys.rbegin(), keys.rend());
  keys.resize(std::min(count, keys.size()));
  return keys;
}

void Index::flush() {
  for (const IndexKey& key : erased_) store_.erase(stored_key(key));
  std::vector<std::uint64_t> groups;
  groups.reserve(inserted_.size());
  for (const auto& [group, keys] : inserted_) groups.push_back(group);
  std::sort(groups.begin(), groups.end());  // The store would sort all their keys, as strings.
  for (const std::uint64_t group : groups) {
    Keys& keys = inserted_[group];
    for (const IndexKey& key : keys) store_.put(stored_key(key), {});
    if (const auto window = windows_.find(group); window != windows_.end())
      admit(window->second, keys);
  }
  erased_.clear();
  inserted_.clear();
  inserted_keys_ = 0;

  std::size_t cached = 0;
  for (const auto& [group, window] : windows_) cached += 2 + window.keys.size();
  if (cached > max_cached_keys) windows_.clear();
  window_growth_ = 0;
}

std::size_t Index::weight() const {
  return (inserted_.size() + inserted_keys_ + erased_.size() + window_growth_) * bytes_per_key;
}

const Index::Keys& Index::inserted_in(std::uint64_t group) const {
  static const Keys none;
  const auto keys = inserted_.find(group);
  return keys != inserted_.end() ? keys->second : none;
}

/// Takes those of the keys that belong in the window.
void Index::admit(Window& window, Keys& keys) {
  while (!keys.empty() && *keys.begin() < window.end) {
    window.keys.insert(window.keys.end(), keys.extract(keys.begin()));
    if (window.keys.size() > max_window_keys)
      window.end = window.keys.extract(std::prev(window.keys.end())).value();
  }
}

void Index::widen(std::uint64_t group, Window& window) {
  std::vector<IndexKey> keys = read_stored(window.end, Direction::forward, read_ahead + 1);
  window.end = end_of(group);
  if (keys.size() > read_ahead) {
    window.end = keys.back();
    keys.pop_back();
  }
  window.keys.insert(keys.begin(), keys.end());
  window_growth_ += 2 + keys.size();
}

/// The stored keys, from `begin` to the end of its group, that have not been erased.
std::vector<IndexKey> Index::read_stored(const IndexKey& begin, Direction direction,
                                         std::size_t count) {
  std::vector<IndexKey> keys;
  const std::string from{stored_key(begin)};
  store_.scan(from, stored_key(end_of(begin.group)), direction,
              [&](std::string_view bytes, std::string_view /*value*/) {
                const IndexKey key{begin.group, key_number(bytes, 9), key_number(bytes, 17)};
                if (!erased_.contains(key)) keys.push_back(key);
                return keys.size() < count;
              });
  return keys;
}

std::string_view Index::stored_key(const IndexKey& key) {
  key_.front() = tag_;
  write_key(&key_[1], key.group);
  write_key(&key_[9], key.order);
  write_key(&key_[17], key.item);
  return {key_.data(), key_.size()};
}

}  // namespace muster::runtime
