#include "runtime/storage/log/segmented_log.hpp"

#include <algorithm>
#include <chrono>
#include <mutex>
#include <random>
#include <shared_mutex>

#include "runtime/model/storage_fault.hpp"
#include "runtime/storage/folder/durable_file.hpp"
#include "runtime/storage/folder/quoted.hpp"
#include "runtime/storage/folder/space.hpp"
#include "runtime/storage/log/appender.hpp"
#include "runtime/storage/log/replay.hpp"
#include "runtime/storage/log/sync_mark.hpp"

namespace muster::runtime {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::milliseconds space_check_interval{100};
/// What a new segment is called until its first record is synced, unless it was another before.
constexpr const char* draft_segment = "next";
/// A checkpoint frees about half as many at once.
constexpr std::size_t max_spare_segments = 8;
/// A write moves as much as it adds, so that moving keeps up, and at least this.
constexpr std::size_t least_moved_bytes = 32 << 10;
constexpr std::size_t tidy_moved_bytes = 1 << 20;

std::uint64_t draw_salt() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>{}(device);
}

/// A record in the making.
struct Draft {
  void add(Catalogue::EntryName name, SharedEntry entry) {
    contents.entries.push_back({name.shard, name.index, entry->term, entry->kind,
                                entry->data.size(), data_checksum(entry->data)});
    data_bytes += entry->data.size();
    entries.push_back(std::move(entry));
  }

  Contents contents;
  std::vector<SharedEntry> entries;
  std::size_t data_bytes = 0;
};

class SegmentedLog : public LogStore {
 public:
  SegmentedLog(fs::path folder, NodeId owner, Opening opening, std::size_t segment_bytes)
      : folder_(std::move(folder)), owner_(owner), segment_bytes_(segment_bytes) {
    if (opening == Opening::create && list_segments(folder_).empty()) {
      create_folder_durably(folder_);
      mark_ = std::make_unique<SyncMark>(folder_, SyncMark::Place{});
      append({});  // The appender has no room yet, so this begins the first segment.
      return;
    }
    Replayed log = replay_segments(folder_, owner);
    catalogue_ = std::move(log.catalogue);
    oldest_ = log.oldest;
    if (!only_reads(opening)) resume(log);
  }

  void write(const std::vector<LogWrite>& writes) override {
    if (!mark_) throw StorageFault{quoted(folder_) + " is open only for reading"};
    std::size_t bytes = 0;
    for (const LogWrite& write : writes) {
      for (const SharedEntry& entry : write.entries) bytes += entry->data.size();
    }
    Draft draft;
    // First, since one of the writes may replace them.
    add_old_entries(draft, std::max(bytes, least_moved_bytes));
    for (const LogWrite& write : writes) {
      draft.contents.heads.push_back({write.shard, write.head});
      LogIndex index = write.head.last - write.entries.size();
      for (const SharedEntry& entry : write.entries) draft.add({write.shard, ++index}, entry);
    }
    append(std::move(draft));
  }

  LogHead head(ShardId shard) override {
    const std::lock_guard lock{mutex_};
    return catalogue_.head(shard);
  }

  SharedEntry read(ShardId shard, LogIndex index) override {
    const std::shared_lock reading{segments_mutex_};
    std::unique_lock lock{mutex_};
    const auto place = catalogue_.find({shard, index});
    if (!place) {
      throw Damage{"the log of shard " + std::to_string(shard) + " is damaged: entry " +
                   std::to_string(index) + " is missing"};
    }
    const auto file = place->segment == newest_ ? nullptr : reader(shard, place->segment);
    lock.unlock();

    std::string data = file ? file->read(place->offset, place->size)
                            : std::string{appender_.bytes(place->offset, place->size)};
    if (data_checksum(data) != place->checksum) {
      throw Damage{quoted(segment_path(folder_, place->segment)) + " is damaged at byte " +
                   std::to_string(place->offset)};
    }
    return std::make_shared<const LogEntry>(LogEntry{place->term, place->kind, std::move(data)});
  }

  bool low_on_space() override {
    if (const auto now = std::chrono::steady_clock::now(); now >= check_space_at_) {
      check_space_at_ = now + space_check_interval;
      low_on_space_ = is_low_on_space(folder_);
    }
    return low_on_space_;
  }

  bool tidy() override {
    if (!mark_) return false;
    const bool was_moving = !to_move_.empty();
    Draft draft;
    add_old_entries(draft, tidy_moved_bytes);
    // A segment may go only once a record says that it is not needed.
    if (was_moving || !draft.entries.empty() || oldest_ < oldest_needed()) {
      append(std::move(draft));
      return true;
    }
    retire_before(oldest_);
    return !surplus_.empty();
  }

 private:
  struct Reader {
    SegmentNumber segment = 0;
    std::shared_ptr<const File> file;
  };

  void resume(const Replayed& log) {
    // After a power cut, one of these might be a second name for the newest.
    discard(folder_ / draft_segment);
    for (const SegmentNumber number : list_segments(folder_)) {
      if (number < oldest_) discard(segment_path(folder_, number));
    }
    // The last write now counts, but its sync may have failed or never have come.
    newest_ = log.newest;
    salt_ = log.salt;
    const std::string_view records = log.records;
    appender_.open(segment_path(folder_, newest_), std::max(segment_bytes_, records.size()),
                   records.substr(0, log.last_record_offset));
    appender_.add(records.substr(log.last_record_offset));
    appender_.sync();
    sync_folder(folder_);
    mark_ = std::make_unique<SyncMark>(folder_, SyncMark::Place{newest_, appender_.size()});
  }

  std::shared_ptr<const File> reader(ShardId shard, SegmentNumber segment) {
    Reader& reader = readers_[shard];
    if (reader.segment != segment)
      reader = {segment, std::make_shared<File>(segment_path(folder_, segment), File::Mode::read)};
    return reader.file;
  }

  void add_old_entries(Draft& draft, std::size_t bytes) {
    const SegmentNumber oldest = catalogue_.oldest_in_use().value_or(newest_);
    if (to_move_.empty() && oldest < newest_ &&
        catalogue_.excess_from(oldest) > static_cast<std::int64_t>(2 * segment_bytes_)) {
      to_move_ = catalogue_.entries_in(oldest);
    }
    while (!to_move_.empty() &&
           draft.data_bytes + draft.entries.size() * Catalogue::overhead < bytes) {
      const Catalogue::EntryName name = to_move_.front();
      to_move_.pop_front();
      if (catalogue_.find(name)) draft.add(name, read(name.shard, name.index));
    }
  }

  [[nodiscard]] SegmentNumber oldest_needed() const {
    return catalogue_.oldest_in_use().value_or(std::max(newest_, oldest_));
  }

  void append(Draft draft) {
    Contents& contents = draft.contents;
    contents.segment = newest_;
    contents.oldest = oldest_needed();
    std::string preface = record_preface(salt_, appender_.size(), contents);
    const bool begins_segment = !appender_.has_room_for(preface.size() + draft.data_bytes);
    if (begins_segment) {
      contents.owner = owner_;
      ++contents.segment;
      contents.previous_bytes = appender_.size();
      const std::vector<RecordedHead> all = catalogue_.heads();
      contents.heads.insert(contents.heads.begin(), all.begin(), all.end());
      salt_ = draw_salt();
      preface = record_preface(salt_, 0, contents);
      begin_segment(preface.size() + draft.data_bytes);
    }

    appender_.add(preface);
    const std::size_t data_offset = appender_.size();
    for (const SharedEntry& entry : draft.entries) appender_.add(entry->data);
    appender_.sync();
    if (begins_segment) appender_.file().rename(segment_path(folder_, newest_));
    mark_->note({newest_, appender_.size()});
    {
      const std::lock_guard lock{mutex_};
      catalogue_.add(contents, data_offset);
      catalogue_.forget_before(contents.oldest);
    }
    retire_before(contents.oldest);
  }

  void begin_segment(std::size_t first_bytes) {
    {
      const std::lock_guard no_reads{segments_mutex_};
      ++newest_;
    }
    fs::path path = folder_ / draft_segment;
    // A spare that is written over at length would stay that long.
    if (!spares_.empty() && first_bytes <= segment_bytes_) {
      path = segment_path(folder_, spares_.front());
      spares_.pop_front();
    }
    appender_.open(path, std::max(segment_bytes_, first_bytes));
  }

  void retire_before(SegmentNumber oldest) {
    if (oldest_ < oldest) {
      const std::lock_guard no_reads{segments_mutex_};
      readers_.clear();
    }
    for (; oldest_ < oldest; ++oldest_) {
      std::error_code unknown;
      const bool usual = fs::file_size(segment_path(folder_, oldest_), unknown) <= segment_bytes_;
      (usual && spares_.size() < max_spare_segments ? spares_ : surplus_).push_back(oldest_);
    }
    for (; low_on_space_ && !spares_.empty(); spares_.pop_front())
      surplus_.push_back(spares_.front());
    // Each may take milliseconds, so while there is room a write waits for only one.
    for (bool more = true; more && !surplus_.empty(); more = low_on_space_) {
      discard(segment_path(folder_, surplus_.front()));
      surplus_.pop_front();
    }
  }

  /// One that stays takes only space, until the next start.
  static void discard(const fs::path& path) {
    std::error_code ignored;
    fs::remove(path, ignored);
  }

  const fs::path folder_;
  const NodeId owner_;
  const std::size_t segment_bytes_;

  /// Shared by each read, so that what it reads from is not written over meanwhile.
  std::shared_mutex segments_mutex_;
  SegmentNumber newest_ = 0;  ///< The appender's, if it has one.
  Appender appender_;

  /// For readers of these, and for the writer while it changes them.
  std::mutex mutex_;
  Catalogue catalogue_;
  std::map<ShardId, Reader> readers_;

  // The writer's own.
  std::unique_ptr<SyncMark> mark_;  ///< Null if the log is only read.
  std::uint64_t salt_ = 0;
  SegmentNumber oldest_ = 1;
  std::deque<SegmentNumber> spares_;
  std::deque<SegmentNumber> surplus_;
  std::deque<Catalogue::EntryName> to_move_;
  std::chrono::steady_clock::time_point check_space_at_;
  bool low_on_space_ = false;
};

}  // namespace

std::unique_ptr<LogStore> open_segmented_log(const fs::path& folder, NodeId owner, Opening opening,
                                             std::size_t segment_bytes) {
  return std::make_unique<SegmentedLog>(folder, owner, opening, segment_bytes);
}

}  // namespace muster::runtime
