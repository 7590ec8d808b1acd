#pragma once

// Stores that keep nothing beyond the process, for tests: ours, and those of users' handlers.

#include <map>
#include <mutex>
#include <string>

#include "runtime/storage/storage.hpp"

namespace muster::runtime {

class MemoryLogStore : public LogStore {
 public:
  void write(const std::vector<LogWrite>& writes) override;
  LogHead head(ShardId shard) override;
  SharedEntry read(ShardId shard, LogIndex index) override;
  bool low_on_space() override { return false; }

 private:
  struct ShardLog {
    LogHead head;
    std::map<LogIndex, SharedEntry> entries;
  };

  std::mutex mutex_;
  std::map<ShardId, ShardLog> logs_;
};

class MemoryStateStore : public StateStore {
 public:
  using Pairs = std::map<std::string, std::string, std::less<>>;

  std::optional<std::string> get(std::string_view key) override;
  void scan(std::string_view begin, std::string_view end, Direction direction,
            const Visitor& visit) override;
  void put(std::string_view key, std::string_view value) override;
  void erase(std::string_view key) override;
  void commit() override;
  std::optional<std::string> get_durable(std::string_view key) override { return get(key); }
  void start_flush() override {}
  std::unique_ptr<Snapshot> open_snapshot() override;
  void clear_staged() override { staged_.clear(); }
  void stage(const std::vector<KeyValue>& pairs) override;
  void install_staged(std::uint64_t log_index) override;
  std::uint64_t installed_index() override { return installed_index_; }

  [[nodiscard]] const Pairs& pairs() const { return live_; }

 private:
  Pairs live_;
  Pairs staged_;
  std::vector<std::pair<std::string, std::optional<std::string>>> uncommitted_;
  std::uint64_t installed_index_ = 0;
};

class MemoryStorage : public Storage {
 public:
  explicit MemoryStorage(ShardId shards);

  LogStore& logs() override { return logs_; }
  std::shared_ptr<StateStore> open_state(ShardId shard) override { return states_.at(shard); }
  void sync_state() override {}

 private:
  MemoryLogStore logs_;
  std::vector<std::shared_ptr<MemoryStateStore>> states_;
};

}  // namespace muster::runtime
