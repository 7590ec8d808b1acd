// A shard's keys are prefixed with its number and a generation, 0 or 1. A snapshot is staged in the
// other generation, and one write of the shard's own key, its bare number, switches to it.
//
// The database has no write-ahead log: the Raft log is that. RocksDB flushes its memtables whole
// and in order, so a crash leaves the state as it was after some commit.
//
// A large commit takes tens of milliseconds, so it runs on another thread. Whatever must see it, or
// come after it, waits for it there.

#include <rocksdb/db.h>

#include <future>

#include "runtime/shard/table.hpp"
#include "runtime/storage/reclaimer.hpp"
#include "runtime/storage/rocks.hpp"

namespace muster::runtime {
namespace {

constexpr std::size_t large_commit_bytes = 256 << 10;

/// Keeps the bounds that RocksDB only points to.
class Range {
 public:
  Range(rocksdb::DB& db, std::string begin, std::string end, bool fill_cache)
      : begin_(std::move(begin)), end_(std::move(end)) {
    rocksdb::ReadOptions options;
    options.iterate_lower_bound = &begin_slice_;
    options.iterate_upper_bound = &end_slice_;
    options.fill_cache = fill_cache;
    iterator_.reset(db.NewIterator(options));
  }
  Range(const Range&) = delete;

  rocksdb::Iterator* operator->() { return iterator_.get(); }

  bool has_pair() {
    require(iterator_->status(), "read the state");
    return iterator_->Valid();
  }
  /// Without its prefix.
  std::string_view key() { return iterator_->key().ToStringView().substr(2); }
  std::string_view value() { return iterator_->value().ToStringView(); }

 private:
  std::string begin_;
  std::string end_;
  rocksdb::Slice begin_slice_{begin_};
  rocksdb::Slice end_slice_{end_};
  std::unique_ptr<rocksdb::Iterator> iterator_;
};

class RocksSnapshot : public Snapshot {
 public:
  RocksSnapshot(rocksdb::DB& db, std::string begin, std::string end)
      : range_(db, std::move(begin), std::move(end), false) {
    range_->SeekToFirst();
  }

  std::vector<KeyValue> read(std::size_t bytes) override {
    std::vector<KeyValue> pairs;
    for (std::size_t size = 0; size < bytes && range_.has_pair(); range_->Next()) {
      pairs.push_back({std::string{range_.key()}, std::string{range_.value()}});
      size += pairs.back().key.size() + pairs.back().value.size();
    }
    return pairs;
  }

 private:
  Range range_;
};

class RocksState : public StateStore {
 public:
  RocksState(rocksdb::DB& db, ShardId shard) : db_(db), shard_key_(1, static_cast<char>(shard)) {
    // The generation is the lowest bit, beside the index of the latest install.
    const auto bytes = fetch(shard_key_, {});
    const std::uint64_t record = bytes ? decode_stored<std::uint64_t>(*bytes) : 0;
    generation_ = static_cast<int>(record & 1);
    installed_index_ = record >> 1;
  }

  std::optional<std::string> get(std::string_view key) override {
    finish_background();
    return fetch(live(key), {});
  }

  void scan(std::string_view begin, std::string_view end, Direction direction,
            const Visitor& visit) override {
    finish_background();
    Range range{db_, prefix(generation_).append(begin), prefix(generation_).append(end), true};
    const bool forward = direction == Direction::forward;
    forward ? range->SeekToFirst() : range->SeekToLast();
    while (range.has_pair() && visit(range.key(), range.value()))
      forward ? range->Next() : range->Prev();
  }

  void scan_once(std::string_view begin, std::string_view end, const Visitor& visit) override {
    finish_background();
    Range range{db_, prefix(generation_).append(begin), prefix(generation_).append(end), false};
    for (range->SeekToFirst(); range.has_pair() && visit(range.key(), range.value());)
      range->Next();
  }

  void put(std::string_view key, std::string_view value) override {
    require(batch_.Put(live(key), value), "write the state");
  }
  void erase(std::string_view key) override {
    require(batch_.Delete(live(key)), "write the state");
  }

  void reclaim(std::string_view first, std::string_view last) override {
    emptied_.emplace_back(prefix(generation_).append(first), prefix(generation_).append(last));
  }

  void commit() override {
    finish_background();
    rocksdb::WriteBatch batch = std::exchange(batch_, rocksdb::WriteBatch{});
    if (!emptied_.empty()) {
      write(std::move(batch));
      for (auto& [first, last] : std::exchange(emptied_, {}))
        reclaimer_.add(std::move(first), std::move(last));
      return;
    }
    if (batch.GetDataSize() < large_commit_bytes) return write(std::move(batch));
    background_ = std::async(std::launch::async, [this, batch = std::move(batch)]() mutable {
      write(std::move(batch));
    });
  }

  std::optional<std::string> get_durable(std::string_view key) override {
    // A write that has failed must be reported, not waited for in vain.
    if (background_.valid() &&
        background_.wait_for(std::chrono::seconds{0}) == std::future_status::ready)
      background_.get();
    rocksdb::ReadOptions options;
    options.read_tier = rocksdb::kPersistedTier;
    return fetch(live(key), options);
  }

  void start_flush() override {
    background_ = std::async(std::launch::async, [this, commit = std::move(background_)]() mutable {
      if (commit.valid()) commit.get();
      flush(false);
    });
  }

  std::unique_ptr<Snapshot> open_snapshot() override {
    finish_background();
    return std::make_unique<RocksSnapshot>(db_, prefix(generation_), prefix(generation_ + 1));
  }

  void clear_staged() override { clear(1 - generation_); }

  void stage(const std::vector<KeyValue>& pairs) override {
    rocksdb::WriteBatch batch;
    for (const KeyValue& pair : pairs) {
      require(batch.Put(prefix(1 - generation_) + pair.key, pair.value), "stage a snapshot");
    }
    write(std::move(batch));
  }

  void install_staged(std::uint64_t log_index) override {
    generation_ = 1 - generation_;
    installed_index_ = log_index;
    require(batch_.Put(shard_key_, encode(log_index << 1 | generation_)), "install a snapshot");
    commit();
    finish_background();
    flush(true);
  }

  std::uint64_t installed_index() override { return installed_index_; }

 private:
  [[nodiscard]] std::string prefix(int generation) const {
    return shard_key_ + static_cast<char>(generation);
  }

  const std::string& live(std::string_view key) {
    return key_.assign(shard_key_).append(1, static_cast<char>(generation_)).append(key);
  }

  std::optional<std::string> fetch(const std::string& key, const rocksdb::ReadOptions& options) {
    std::string value;
    const rocksdb::Status status = db_.Get(options, key, &value);
    if (status.IsNotFound()) return std::nullopt;
    require(status, "read the state");
    return value;
  }

  void finish_background() {
    if (background_.valid()) background_.get();
  }

  void write(rocksdb::WriteBatch&& batch) {
    rocksdb::WriteOptions options;
    options.disableWAL = true;
    options.memtable_insert_hint_per_batch = true;
    require(db_.Write(options, &batch), "write the state");
  }

  void flush(bool wait) {
    rocksdb::FlushOptions options;
    options.wait = wait;
    options.allow_write_stall = true;
    require(db_.Flush(options), "flush the state");
  }

  void clear(int generation) {
    finish_background();
    Range range{db_, prefix(generation), prefix(generation + 1), false};
    range->SeekToFirst();
    if (!range.has_pair()) return;  // Every range deletion slows reads until it is compacted away.
    rocksdb::WriteBatch batch;
    require(batch.DeleteRange(prefix(generation), prefix(generation + 1)), "drop a snapshot");
    write(std::move(batch));
  }

  rocksdb::DB& db_;
  std::string shard_key_;
  int generation_ = 0;
  std::uint64_t installed_index_ = 0;
  rocksdb::WriteBatch batch_;
  std::string key_;
  std::vector<std::pair<std::string, std::string>> emptied_;
  Reclaimer reclaimer_{db_};
  std::future<void> background_;  // Last, because destroying it waits.
};

}  // namespace

std::shared_ptr<StateStore> make_rocks_state(rocksdb::DB& db, ShardId shard) {
  return std::make_shared<RocksState>(db, shard);
}

}  // namespace muster::runtime
