// A shard's keys are prefixed with its number and a generation, 0 or 1. A snapshot is staged in the
// other generation, and one write of the shard's own key, its bare number, switches to it.
//
// The database has no write-ahead log: the Raft log is that. RocksDB flushes its memtables whole
// and in order, so a crash leaves the state as it was after some commit.
//
// A large commit takes tens of milliseconds, so it runs on another thread. Meanwhile the rows that
// it changes are read from the commit itself, and all others are the same before and after it.

#include <rocksdb/db.h>

#include <array>
#include <future>

#include "runtime/shard/table.hpp"
#include "runtime/storage/blob_garbage.hpp"
#include "runtime/storage/pages.hpp"
#include "runtime/storage/read_ahead.hpp"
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
    const auto commit = commit_under_way();
    if (commit) {
      const auto later = commit->from(key);
      if (!later.empty() && later.front().key == key)
        return std::optional<std::string>{later.front().value};
    }
    const auto page = pages::page_of_row(key);
    if (!page) return fetch(live(key), {});
    KeyValue& cached = pages_.at(std::hash<std::string>{}(*page) % pages_.size());
    if (cached.key != *page) cached = {*page, read_page(*page, commit.get())};
    return pages::find(key, cached.value, reader(generation_));
  }

  void scan(std::string_view begin, std::string_view end, Direction direction,
            const Visitor& visit) override {
    // The front of a long queue is read without waiting for what is being added at its back.
    if (const auto commit = commit_under_way(); commit && direction == Direction::forward) {
      const auto later = commit->from(begin);
      const std::string_view changed = later.empty() ? end : std::min(end, later.front().key);
      if (begin < changed && !walk(begin, changed, direction, visit)) return;
      if (changed == end) return;
      finish_commit();
      walk(changed, end, direction, visit);
      return;
    }
    finish_commit();
    walk(begin, end, direction, visit);
  }

  void scan_once(std::string_view begin, std::string_view end, const Visitor& visit) override {
    finish_commit();
    Range{db_, prefix(generation_), begin, end, Direction::forward, false}.walk(visit);
  }

  void put(std::string_view key, std::string_view value) override { changes_->add(key, value); }
  void adopt(std::string_view key, std::string&& value) override {
    changes_->adopt(key, std::move(value));
  }
  void erase(std::string_view key) override { changes_->add(key, std::nullopt); }

  void reclaim(std::string_view first, std::string_view last) override {
    emptied_.emplace_back(prefix(generation_).append(first), prefix(generation_).append(last));
  }

  void commit() override {
    auto changes = std::exchange(changes_, std::make_shared<Changes>());
    changes->sort();
    finish_commit();
    pages_ = {};
    jobs_.outdate(*changes);
    bodies_.outdate(*changes);
    if (changes->bytes() >= large_commit_bytes && emptied_.empty()) {
      under_way_ = changes;
      committing_ = std::async(std::launch::async, [this, changes = std::move(changes),
                                                    generation = generation_]() mutable {
        const auto until_written = std::move(changes);  // Readers rely on it for so long.
        write(pack(*until_written, generation));
      });
      return;
    }
    write(pack(*changes, generation_));
    for (auto& [first, last] : std::exchange(emptied_, {}))
      reclaimer_.add(std::move(first), std::move(last));
  }

  std::optional<std::string> get_durable(std::string_view key) override {
    // A write that has failed must be reported, not waited for in vain.
    if (flushing_.valid() &&
        flushing_.wait_for(std::chrono::seconds{0}) == std::future_status::ready)
      flushing_.get();
    rocksdb::ReadOptions options;
    options.read_tier = rocksdb::kPersistedTier;
    return fetch(live(key), options);
  }

  void start_flush() override {
    if (flushing_.valid()) flushing_.get();
    flushing_ = std::async(std::launch::async, [this, commit = committing_] {
      if (commit.valid()) commit.get();
      flush(false);
      steer_blob_garbage(db_);
    });
  }

  std::unique_ptr<Snapshot> open_snapshot() override {
    finish_commit();
    return std::make_unique<RocksSnapshot>(db_, prefix(generation_));
  }

  void clear_staged() override { clear(1 - generation_); }

  void stage(const std::vector<KeyValue>& pairs) override {
    Changes changes;
    for (const KeyValue& pair : pairs) changes.add(pair.key, pair.value);
    changes.sort();
    write(pack(changes, 1 - generation_));
  }

  void install_staged(std::uint64_t log_index) override {
    commit();
    finish_commit();
    jobs_.forget();
    bodies_.forget();
    generation_ = 1 - generation_;
    installed_index_ = log_index;
    rocksdb::WriteBatch batch;
    require(batch.Put(shard_key_, encode(log_index << 1 | generation_)), "write the state");
    write(std::move(batch));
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

  std::string read_page(const std::string& key, const Changes* commit) {
    if (key.front() != 'j' && key.front() != 'b') return fetch(live(key), {}).value_or("");
    return (key.front() == 'j' ? jobs_ : bodies_).page(key, reader(generation_), commit);
  }

  bool walk(std::string_view begin, std::string_view end, Direction direction,
            const Visitor& visit) {
    return Range{db_, prefix(generation_), begin, end, direction, true}.walk(visit);
  }

  std::shared_ptr<const Changes> commit_under_way() {
    auto commit = under_way_.lock();
    if (!commit) finish_commit();
    return commit;
  }

  void finish_commit() {
    if (!committing_.valid()) return;
    std::exchange(committing_, {}).get();
    under_way_.reset();
    pages_ = {};
  }

  /// Any thread may use it.
  rocksdb::WriteBatch pack(const Changes& changes, int generation) {
    rocksdb::WriteBatch batch{changes.bytes() * 9 / 8};
    std::string key = prefix(generation);
    pages::pack(changes.from({}), reader(generation),
                [&, prefix_size = key.size()](std::string_view stored,
                                              std::optional<std::string_view> value) {
                  key.replace(prefix_size, key.size(), stored);
                  require(value ? batch.Put(key, *value) : batch.Delete(key), "write the state");
                });
    return batch;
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
    const rocksdb::Status status = db_.Flush(options);
    // While RocksDB holds writes back, it takes only a flush that is waited for.
    if (status.IsTryAgain() && !wait) return flush(true);
    require(status, "flush the state");
  }

  void clear(int generation) {
    finish_commit();
    // Every range deletion slows reads until it is compacted away.
    if (!Range{db_, prefix(generation), {}, std::nullopt, Direction::forward, false}.has_more())
      return;
    rocksdb::WriteBatch batch;
    require(batch.DeleteRange(prefix(generation), prefix(generation + 1)), "drop a snapshot");
    write(std::move(batch));
  }

  rocksdb::DB& db_;
  std::string shard_key_;
  int generation_ = 0;
  std::uint64_t installed_index_ = 0;
  std::shared_ptr<Changes> changes_ = std::make_shared<Changes>();
  std::weak_ptr<const Changes> under_way_;  ///< Its thread frees it.
  std::array<KeyValue, 32> pages_;          ///< Lately read. Jobs are mostly read in order.
  std::string key_;
  std::vector<std::pair<std::string, std::string>> emptied_;
  Reclaimer reclaimer_{db_};
  // Last, because destroying them waits.
  ReadAhead jobs_{'j'};
  ReadAhead bodies_{'b'};
  std::shared_future<void> committing_;
  std::future<void> flushing_;
};

}  // namespace

std::shared_ptr<StateStore> make_rocks_state(rocksdb::DB& db, ShardId shard) {
  return std::make_shared<RocksState>(db, shard);
}

}  // namespace muster::runtime
