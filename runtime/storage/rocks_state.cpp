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
#include "runtime/storage/blob_garbage.hpp"
#include "runtime/storage/pages.hpp"
#include "runtime/storage/reclaimer.hpp"
#include "runtime/storage/rocks.hpp"
#include "runtime/storage/rocks_range.hpp"

namespace muster::runtime {
namespace {

constexpr std::size_t large_commit_bytes = 256 << 10;

class RocksSnapshot : public Snapshot {
 public:
  RocksSnapshot(rocksdb::DB& db, const std::string& prefix)
      : range_(db, prefix, {}, std::nullopt, StateStore::Direction::forward, false) {}

  std::vector<KeyValue> read(std::size_t bytes) override {
    std::vector<KeyValue> pairs;
    for (std::size_t size = 0; size < bytes && range_.has_more();) {
      for (KeyValue& pair : range_.take()) {
        size += pair.key.size() + pair.value.size();
        pairs.push_back(std::move(pair));
      }
    }
    return pairs;
  }

 private:
  Range range_;
};

/// Changes on their way into one generation.
class Commit {
 public:
  Commit() = default;
  /// Growing by steps would copy it, and touch twice as much fresh memory.
  static Commit with_room_for(const Commit& other) {
    Commit commit;
    commit.batch_ = rocksdb::WriteBatch{other.bytes() * 5 / 4};
    commit.rows_ = pages::Changes{other.rows_.bytes() * 5 / 4};
    return commit;
  }

  void change(const std::string& prefix, std::string_view key,
              std::optional<std::string_view> value) {
    rows_.add(key, value, writer(prefix));
  }

  /// Of a key as it is stored.
  void store(const std::string& prefix, std::string_view key,
             std::optional<std::string_view> value) {
    key_.assign(prefix).append(key);
    require(value ? batch_.Put(key_, *value) : batch_.Delete(key_), "write the state");
  }

  [[nodiscard]] std::size_t bytes() const { return batch_.GetDataSize() + rows_.bytes(); }

  rocksdb::WriteBatch& pack(const std::string& prefix, const pages::Read& read) {
    rows_.pack(read, writer(prefix));
    return batch_;
  }

 private:
  pages::Changes::Write writer(const std::string& prefix) {
    return [this, &prefix](std::string_view key, std::optional<std::string_view> value) {
      store(prefix, key, value);
    };
  }

  rocksdb::WriteBatch batch_;
  pages::Changes rows_;
  std::string key_;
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
    auto page = pages::page_of_row(key);
    if (!page) return fetch(live(key), {});
    if (*page != last_page_.key) last_page_ = {*page, fetch(live(*page), {}).value_or("")};
    return pages::find(key, last_page_.value, reader(generation_));
  }

  void scan(std::string_view begin, std::string_view end, Direction direction,
            const Visitor& visit) override {
    finish_background();
    Range{db_, prefix(generation_), begin, end, direction, true}.walk(visit);
  }

  void scan_once(std::string_view begin, std::string_view end, const Visitor& visit) override {
    finish_background();
    Range{db_, prefix(generation_), begin, end, Direction::forward, false}.walk(visit);
  }

  void put(std::string_view key, std::string_view value) override {
    commit_.change(prefix(generation_), key, value);
  }
  void erase(std::string_view key) override {
    commit_.change(prefix(generation_), key, std::nullopt);
  }

  void reclaim(std::string_view first, std::string_view last) override {
    emptied_.emplace_back(prefix(generation_).append(first), prefix(generation_).append(last));
  }

  void commit() override {
    finish_background();
    last_page_ = {};
    const bool large = commit_.bytes() >= large_commit_bytes;
    auto work = [this, commit = std::exchange(commit_, Commit::with_room_for(commit_)),
                 generation = generation_]() mutable {
      write(Commit{std::move(commit)}.pack(prefix(generation), reader(generation)));
    };
    if (large && emptied_.empty()) {
      background_ = std::async(std::launch::async, std::move(work));
      return;
    }
    work();
    for (auto& [first, last] : std::exchange(emptied_, {}))
      reclaimer_.add(std::move(first), std::move(last));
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
      steer_blob_garbage(db_);
    });
  }

  std::unique_ptr<Snapshot> open_snapshot() override {
    finish_background();
    return std::make_unique<RocksSnapshot>(db_, prefix(generation_));
  }

  void clear_staged() override { clear(1 - generation_); }

  void stage(const std::vector<KeyValue>& pairs) override {
    const std::string staged = prefix(1 - generation_);
    Commit commit;
    for (const KeyValue& pair : pairs) commit.change(staged, pair.key, pair.value);
    write(commit.pack(staged, reader(1 - generation_)));
  }

  void install_staged(std::uint64_t log_index) override {
    generation_ = 1 - generation_;
    installed_index_ = log_index;
    commit_.store(shard_key_, {}, encode(log_index << 1 | generation_));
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

  /// Any thread may use it.
  pages::Read reader(int generation) {
    return [this, generation](std::string_view key) {
      return fetch(prefix(generation).append(key), {});
    };
  }

  void finish_background() {
    if (background_.valid()) background_.get();
  }

  void write(rocksdb::WriteBatch& batch) {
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
    // Every range deletion slows reads until it is compacted away.
    if (!Range{db_, prefix(generation), {}, std::nullopt, Direction::forward, false}.has_more())
      return;
    rocksdb::WriteBatch batch;
    require(batch.DeleteRange(prefix(generation), prefix(generation + 1)), "drop a snapshot");
    write(batch);
  }

  rocksdb::DB& db_;
  std::string shard_key_;
  int generation_ = 0;
  std::uint64_t installed_index_ = 0;
  Commit commit_;
  KeyValue last_page_;  ///< Jobs are mostly read in order.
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
