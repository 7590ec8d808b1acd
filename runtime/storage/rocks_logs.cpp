// A shard's head is stored under its number, and each entry under that and the entry's index.

#include <rocksdb/db.h>

#include <chrono>

#include "runtime/shard/table.hpp"
#include "runtime/storage/rocks.hpp"
#include "runtime/storage/space.hpp"

namespace muster::runtime {
namespace {

constexpr std::chrono::milliseconds space_check_interval{100};

std::string head_key(ShardId shard) {
  std::string key;
  append_key(key, shard);
  return key;
}

std::string entry_key(ShardId shard, LogIndex index) {
  std::string key = head_key(shard);
  append_key(key, index);
  return key;
}

/// About how large their batch is.
std::size_t size_of(const std::vector<LogWrite>& writes) {
  constexpr std::size_t overhead = 64;
  std::size_t bytes = 0;
  for (const LogWrite& write : writes) {
    bytes += overhead;
    for (const SharedEntry& entry : write.entries) bytes += overhead + entry->data.size();
  }
  return bytes;
}

class RocksLogs : public LogStore {
 public:
  RocksLogs(rocksdb::DB& db, std::filesystem::path folder) : db_(db), folder_(std::move(folder)) {}

  void write(const std::vector<LogWrite>& writes) override {
    rocksdb::WriteBatch batch{size_of(writes)};
    for (const LogWrite& write : writes) {
      LogIndex index = write.head.last - write.entries.size();
      for (const SharedEntry& entry : write.entries) {
        require(batch.Put(entry_key(write.shard, ++index), encode(*entry)), "write the log");
      }
      require(batch.Put(head_key(write.shard), encode(write.head)), "write the log");
      if (write.cut) {
        require(
            batch.DeleteRange(entry_key(write.shard, 0), entry_key(write.shard, write.head.first)),
            "cut the log");
      }
    }
    rocksdb::WriteOptions options;
    options.sync = true;
    require(db_.Write(options, &batch), "write and sync the log");
  }

  LogHead head(ShardId shard) override {
    std::string bytes;
    const rocksdb::Status status = db_.Get({}, head_key(shard), &bytes);
    if (status.IsNotFound()) return {};
    require(status, "read the log");
    return decode_stored<LogHead>(bytes);
  }

  SharedEntry read(ShardId shard, LogIndex index) override {
    rocksdb::PinnableSlice bytes;
    const rocksdb::Status status =
        db_.Get({}, db_.DefaultColumnFamily(), entry_key(shard, index), &bytes);
    if (status.IsNotFound()) {
      throw Damage{"the log of shard " + std::to_string(shard) + " is damaged: entry " +
                   std::to_string(index) + " is missing"};
    }
    require(status, "read the log");
    return std::make_shared<const LogEntry>(decode_stored<LogEntry>(bytes.ToStringView()));
  }

  bool low_on_space() override {
    if (const auto now = std::chrono::steady_clock::now(); now >= check_space_at_) {
      check_space_at_ = now + space_check_interval;
      low_on_space_ = is_low_on_space(folder_);
    }
    return low_on_space_;
  }

 private:
  rocksdb::DB& db_;
  std::filesystem::path folder_;
  std::chrono::steady_clock::time_point check_space_at_;
  bool low_on_space_ = false;
};

}  // namespace

std::unique_ptr<LogStore> make_rocks_logs(rocksdb::DB& db, std::filesystem::path folder) {
  return std::make_unique<RocksLogs>(db, std::move(folder));
}

}  // namespace muster::runtime
