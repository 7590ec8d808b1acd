// A shard's keys are prefixed with its number and a generation, 0 or 1. A snapshot is staged in the
// other generation, and one write of the shard's own key, its bare number, switches to it.
//
// The database has no write-ahead log: the Raft log is that. RocksDB flushes its memtables whole
// and in order, so a crash leaves the state as it was after some commit.
//
// Commits are written by the node's `StateWriter`, and no call here waits for that, but for the
// install of a snapshot. Meanwhile the rows that they change are read from the commits themselves,
// and all others are the same before and after them.

#include <rocksdb/db.h>

#include <array>
#include <deque>

#include "runtime/shard/table.hpp"
#include "runtime/storage/state/blob_garbage.hpp"
#include "runtime/storage/state/overlay.hpp"
#include "runtime/storage/state/pages.hpp"
#include "runtime/storage/state/read_ahead.hpp"
#include "runtime/storage/state/reclaimer.hpp"
#include "runtime/storage/state/rocks.hpp"
#include "runtime/storage/state/rocks_range.hpp"
#include "runtime/storage/state/state_writer.hpp"

namespace muster::runtime {
namespace {

class RocksSnapshot : public Snapshot {
 public:
  RocksSnapshot(rocksdb::DB& db, const std::string& prefix, Commits unwritten)
      : overlay_(std::move(unwritten), {}, std::nullopt, StateStore::Direction::forward),
        range_(db, prefix, {}, std::nullopt, StateStore::Direction::forward, false) {}

  std::vector<KeyValue> read(std::size_t bytes) override {
    std::vector<KeyValue> pairs;
    for (std::size_t size = 0; size < bytes;) {
      auto pair = next();
      if (!pair) break;
      size += pair->key.size() + pair->value.size();
      pairs.push_back(std::move(*pair));
    }
    return pairs;
  }

 private:
  std::optional<KeyValue> next() {
    for (;;) {
      while (stored_.empty() && range_.has_more())
        std::ranges::move(range_.take(), std::back_inserter(stored_));
      const Change* change = stored_.empty() ? overlay_.take_up_to(std::nullopt)
                                             : overlay_.take_up_to(stored_.front().key);
      if (change == nullptr) break;
      if (!stored_.empty() && stored_.front().key == change->key) stored_.pop_front();
      if (change->value) return KeyValue{std::string{change->key}, std::string{*change->value}};
    }
    if (stored_.empty()) return std::nullopt;
    KeyValue pair = std::move(stored_.front());
    stored_.pop_front();
    return pair;
  }

  Overlay overlay_;
  Range range_;
  std::deque<KeyValue> stored_;
};

class RocksState : public StateStore {
 public:
  RocksState(const StateDatabase& database, ShardId shard)
      : db_(database.db),
        writer_(database.writer),
        reclaimer_(database.reclaimer),
        commits_wait_(database.commits_wait),
        shard_(shard),
        shard_key_(1, static_cast<char>(shard)) {
    // The generation is the lowest bit, beside the index of the latest install.
    const auto bytes = fetch(shard_key_, {});
    const std::uint64_t record = bytes ? decode_stored<std::uint64_t>(*bytes) : 0;
    generation_ = static_cast<int>(record & 1);
    installed_index_ = record >> 1;
  }

  RocksState(const RocksState&) = delete;

  ~RocksState() override {
    try {
      writer_.finish();
    } catch (const std::exception&) {
      return;  // The log has what is not written, and the next store to be used is told.
    }
  }

  std::optional<std::string> get(std::string_view key) override {
    const Commits commits = unwritten();
    for (const auto& commit : commits) {
      const auto later = commit->from(key);
      if (!later.empty() && later.front().key == key)
        return std::optional<std::string>{later.front().value};
    }
    const auto page = pages::page_of_row(key);
    if (!page) return fetch(live(key), {});
    KeyValue& cached = pages_.at(std::hash<std::string>{}(*page) % pages_.size());
    if (cached.key != *page) cached = {*page, read_page(*page, commits)};
    return pages::find(key, cached.value, reader(generation_));
  }

  void scan(std::string_view begin, std::string_view end, Direction direction,
            const Visitor& visit) override {
    walk(begin, end, direction, true, visit);
  }

  void scan_once(std::string_view begin, std::string_view end, const Visitor& visit) override {
    walk(begin, end, Direction::forward, false, visit);
  }

  void put(std::string_view key, std::string_view value) override { changes_->add(key, value); }
  void adopt(std::string_view key, std::string&& value) override {
    changes_->adopt(key, std::move(value));
  }
  void erase(std::string_view key) override { changes_->add(key, std::nullopt); }

  void commit() override {
    auto changes = std::exchange(changes_, std::make_shared<Changes>());
    changes->sort();
    jobs_.outdate(*changes);
    bodies_.outdate(*changes);
    unwritten();  // Forgets the others, which nothing else does while nothing is read.
    unwritten_.push_front(changes);
    write_later(std::move(changes), generation_);
  }

  bool asks_to_wait() override { return writer_.is_behind(shard_); }

  std::optional<std::string> get_durable(std::string_view key) override {
    writer_.rethrow_failure();  // Or it would be waited for in vain.
    rocksdb::ReadOptions options;
    options.read_tier = rocksdb::kPersistedTier;
    return fetch(live(key), options);
  }

  void start_flush() override {
    writer_.add(shard_, 0, [this] {
      flush(false);
      steer_blob_garbage(db_);
    });
  }

  std::unique_ptr<Snapshot> open_snapshot() override {
    return std::make_unique<RocksSnapshot>(db_, prefix(generation_), unwritten());
  }

  void clear_staged() override {
    writer_.add(shard_, 0, [this, generation = 1 - generation_] { clear(generation); });
  }

  void stage(const std::vector<KeyValue>& pairs) override {
    auto changes = std::make_shared<Changes>();
    for (const KeyValue& pair : pairs) changes->add(pair.key, pair.value);
    changes->sort();
    write_later(std::move(changes), 1 - generation_);
  }

  void install_staged(std::uint64_t log_index) override {
    commit();
    jobs_.forget();
    bodies_.forget();
    unwritten_.clear();
    pages_ = {};
    generation_ = 1 - generation_;
    installed_index_ = log_index;
    writer_.add(shard_, 0, [this, record = encode(log_index << 1 | generation_)] {
      rocksdb::WriteBatch batch;
      require(batch.Put(shard_key_, record), "write the state");
      write(batch);
    });
    writer_.finish();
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

  std::string read_page(const std::string& key, const Commits& commits) {
    if (key.front() != 'j' && key.front() != 'b') return fetch(live(key), {}).value_or("");
    return (key.front() == 'j' ? jobs_ : bodies_).page(key, reader(generation_), commits);
  }

  void walk(std::string_view begin, std::string_view end, Direction direction, bool fill_cache,
            const Visitor& visit) {
    Overlay overlay{unwritten(), begin, end, direction};
    const auto visit_change = [&](const Change& change) {
      return !change.value || visit(change.key, *change.value);
    };
    const auto visit_stored = [&](std::string_view key, std::string_view value) {
      while (const Change* change = overlay.take_up_to(key)) {
        if (!visit_change(*change)) return false;
        if (change->key == key) return true;
      }
      return visit(key, value);
    };
    if (!Range{db_, prefix(generation_), begin, end, direction, fill_cache}.walk(visit_stored))
      return;
    while (const Change* change = overlay.take_up_to(std::nullopt)) {
      if (!visit_change(*change)) return;
    }
  }

  /// They are written in order. So all before one that is gone are written too, even if a snapshot
  /// still holds them.
  Commits unwritten() {
    Commits commits;
    for (const auto& weak : unwritten_) {
      auto commit = weak.lock();
      if (!commit) break;
      commits.push_back(std::move(commit));
    }
    if (commits.size() < unwritten_.size()) {
      unwritten_.resize(commits.size());
      pages_ = {};
    }
    return commits;
  }

  void write_later(std::shared_ptr<const Changes> changes, int generation) {
    commits_wait_ ? writer_.finish() : writer_.rethrow_failure();
    const std::size_t bytes = changes->bytes();
    writer_.add(shard_, bytes, [this, changes = std::move(changes), generation] {
      rocksdb::WriteBatch batch = pack(*changes, generation);
      write(batch);
      reclaimer_.written();
    });
  }

  // The rest runs on the writer's thread.

  rocksdb::WriteBatch pack(const Changes& changes, int generation) {
    rocksdb::WriteBatch batch{changes.bytes() * 9 / 8};
    std::string key = prefix(generation);
    pages::pack(changes.from({}), reader(generation),
                [&, prefix_size = key.size()](std::string_view stored,
                                              std::optional<std::string_view> value) {
                  key.replace(prefix_size, key.size(), stored);
                  if (!value) reclaimer_.will_erase(key);
                  require(value ? batch.Put(key, *value) : batch.Delete(key), "write the state");
                });
    return batch;
  }

  void write(rocksdb::WriteBatch& batch) {
    rocksdb::WriteOptions options;
    options.disableWAL = true;
    options.memtable_insert_hint_per_batch = true;
    require(db_.Write(options, &batch), "write the state");
  }

  /// Any thread may use it.
  void flush(bool wait) {
    rocksdb::FlushOptions options;
    options.wait = wait;
    options.allow_write_stall = true;
    rocksdb::Status status = db_.Flush(options);
    // While RocksDB holds writes back, it takes only a flush that is waited for.
    if (status.IsTryAgain()) status = db_.Flush({});
    require(status, "flush the state");
  }

  void clear(int generation) {
    // Every range deletion slows reads until it is compacted away.
    if (!Range{db_, prefix(generation), {}, std::nullopt, Direction::forward, false}.has_more())
      return;
    rocksdb::WriteBatch batch;
    require(batch.DeleteRange(prefix(generation), prefix(generation + 1)), "drop a snapshot");
    write(batch);
    reclaimer_.request();
  }

  rocksdb::DB& db_;
  StateWriter& writer_;
  Reclaimer& reclaimer_;
  const bool commits_wait_;
  const ShardId shard_;
  const std::string shard_key_;
  int generation_ = 0;
  std::uint64_t installed_index_ = 0;
  std::shared_ptr<Changes> changes_ = std::make_shared<Changes>();
  std::deque<std::weak_ptr<const Changes>>
      unwritten_;                   ///< The latest first. The writer frees them.
  std::array<KeyValue, 32> pages_;  ///< Lately read. Jobs are mostly read in order.
  std::string key_;
  // Last, because destroying them waits.
  ReadAhead jobs_{'j'};
  ReadAhead bodies_{'b'};
};

}  // namespace

std::shared_ptr<StateStore> make_rocks_state(const StateDatabase& database, ShardId shard) {
  return std::make_shared<RocksState>(database, shard);
}

}  // namespace muster::runtime
