#include "runtime/storage/memory.hpp"

#include <utility>

namespace muster::runtime {
namespace {

class MemorySnapshot : public Snapshot {
 public:
  explicit MemorySnapshot(MemoryStateStore::Pairs pairs) : unread_(std::move(pairs)) {}

  std::vector<KeyValue> read(std::size_t bytes) override {
    std::vector<KeyValue> pairs;
    for (std::size_t size = 0; size < bytes && !unread_.empty();) {
      auto pair = unread_.extract(unread_.begin());
      size += pair.key().size() + pair.mapped().size();
      pairs.push_back({std::move(pair.key()), std::move(pair.mapped())});
    }
    return pairs;
  }

 private:
  MemoryStateStore::Pairs unread_;
};

}  // namespace

void MemoryLogStore::write(const std::vector<LogWrite>& writes) {
  const std::lock_guard lock{mutex_};
  for (const LogWrite& write : writes) {
    ShardLog& log = logs_[write.shard];
    log.head = write.head;
    LogIndex index = write.head.last - write.entries.size();
    for (const SharedEntry& entry : write.entries) log.entries[++index] = entry;
    if (write.cut)
      log.entries.erase(log.entries.begin(), log.entries.lower_bound(write.head.first));
  }
}

LogHead MemoryLogStore::head(ShardId shard) {
  const std::lock_guard lock{mutex_};
  return logs_[shard].head;
}

SharedEntry MemoryLogStore::read(ShardId shard, LogIndex index) {
  const std::lock_guard lock{mutex_};
  return logs_[shard].entries.at(index);
}

std::optional<std::string> MemoryStateStore::get(std::string_view key) {
  const auto pair = live_.find(key);
  if (pair == live_.end()) return std::nullopt;
  return pair->second;
}

void MemoryStateStore::scan(std::string_view begin, std::string_view end, Direction direction,
                            const Visitor& visit) {
  auto low = live_.lower_bound(begin);
  auto high = live_.lower_bound(end);
  while (low != high) {
    const auto& pair = direction == Direction::forward ? *low++ : *--high;
    if (!visit(pair.first, pair.second)) return;
  }
}

void MemoryStateStore::put(std::string_view key, std::string_view value) {
  uncommitted_.emplace_back(key, value);
}

void MemoryStateStore::erase(std::string_view key) { uncommitted_.emplace_back(key, std::nullopt); }

void MemoryStateStore::commit() {
  for (auto& [key, value] : std::exchange(uncommitted_, {})) {
    if (value) {
      live_[std::move(key)] = std::move(*value);
    } else {
      live_.erase(key);
    }
  }
}

std::unique_ptr<Snapshot> MemoryStateStore::open_snapshot() {
  return std::make_unique<MemorySnapshot>(live_);
}

void MemoryStateStore::stage(const std::vector<KeyValue>& pairs) {
  for (const KeyValue& pair : pairs) staged_[pair.key] = pair.value;
}

void MemoryStateStore::install_staged(std::uint64_t log_index) {
  live_ = std::exchange(staged_, {});
  installed_index_ = log_index;
}

MemoryStorage::MemoryStorage(ShardId shards) {
  while (states_.size() < shards) states_.push_back(std::make_shared<MemoryStateStore>());
}

}  // namespace muster::runtime
