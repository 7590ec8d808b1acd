#include "runtime/storage/state/rocks.hpp"

#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/table.h>

#include <cerrno>
#include <system_error>

#include "runtime/storage/folder/durable_file.hpp"
#include "runtime/storage/folder/file_errors.hpp"
#include "runtime/storage/folder/quoted.hpp"
#include "runtime/storage/log/segmented_log.hpp"
#include "runtime/storage/state/blob_writes.hpp"
#include "runtime/storage/state/reclaimer.hpp"
#include "runtime/storage/state/state_writer.hpp"

namespace muster::runtime {
namespace {

rocksdb::Options state_options(Opening opening) {
  rocksdb::Options options;
  options.create_if_missing = opening == Opening::create;
  options.write_buffer_size = 16 << 20;
  options.max_write_buffer_number = 2;  // What comes meanwhile waits in the `StateWriter`.
  // Or a replica's read might delete old files. A read-only database breaks an assertion with it.
  options.avoid_unnecessary_blocking_io = !only_reads(opening);
  // Most pages that a commit changes are new, and looking for them must be quick.
  options.memtable_prefix_bloom_size_ratio = 0.005;
  options.memtable_whole_key_filtering = true;
  options.max_open_files = 256;
  options.advise_random_on_open = false;  // A backlog is read in order, so the kernel reads ahead.
  options.max_file_opening_threads = 1;
  options.allow_concurrent_memtable_write = false;
  options.enable_write_thread_adaptive_yield = false;
  options.bytes_per_sync = 1 << 20;      // Or a flush's last sync would hold up the log's.
  options.max_bgerror_resume_count = 0;  // A failed write is never retried into a success.
  options.info_log_level = rocksdb::WARN_LEVEL;
  options.keep_log_file_num = 2;
  options.max_log_file_size = 4 << 20;
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  options.max_manifest_file_size = 16 << 20;

  rocksdb::BlockBasedTableOptions table;
  table.format_version = 5;  // RocksDB 9 would write 6, which the 7.8 of Debian 12 cannot read.
  table.block_size = 16 << 10;
  table.block_cache = rocksdb::NewLRUCache(16 << 20, 2);
  // A new key or step is first looked for, and must not cost a read of each level.
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));

  // Fresh files are soon compacted, so compressing them would be work done twice.
  options.compression_per_level = {rocksdb::kNoCompression, rocksdb::kLZ4Compression};
  options.level_compaction_dynamic_level_bytes = true;
  // Every flush spans all keys, so all of the first level is rewritten for every few of them.
  options.max_bytes_for_level_base = 16 << 20;
  options.target_file_size_base = 8 << 20;
  options.enable_blob_files = true;  // Bodies and pages stay out of compactions.
  options.min_blob_size = 1 << 10;
  options.blob_compression_type = rocksdb::kLZ4Compression;
  options.enable_blob_garbage_collection = true;
  options.blob_garbage_collection_age_cutoff = 0;  // See blob_garbage.hpp.
  return options;
}

/// RocksDB looks for its tables when it opens, but for a file of large values only to read one.
void check_blob_files(rocksdb::DB& db, const std::filesystem::path& path) {
  const bool held = db.DisableFileDeletions().ok();
  rocksdb::ColumnFamilyMetaData files;
  db.GetColumnFamilyMetaData(&files);
  for (const rocksdb::BlobMetaData& blob : files.blob_files) {
    const auto file = path / std::filesystem::path{blob.blob_file_name}.filename();
    if (!exists(file) || file_size(file) != blob.blob_file_size)
      throw Damage{quoted(path) + " is damaged: " + quoted(file) + " is missing or cut short"};
  }
  if (held) require(db.EnableFileDeletions(), "open the state");
}

std::unique_ptr<rocksdb::DB> open_state_database(const std::filesystem::path& path, Opening opening,
                                                 std::unique_ptr<rocksdb::Env>& env) {
  rocksdb::Options options = state_options(opening);
  env = write_large_blobs_directly(options);
  if (opening != Opening::create && !exists(path / "CURRENT"))
    throw Damage{quoted(path) + " is damaged: " + quoted(path / "CURRENT") + " is missing"};
  if (opening == Opening::create) create_folder_durably(path);
  rocksdb::DB* opened = nullptr;
  const std::string action = "open " + quoted(path);
  require(only_reads(opening) ? rocksdb::DB::OpenForReadOnly(options, path, &opened)
                              : rocksdb::DB::Open(options, path, &opened),
          action.c_str());
  std::unique_ptr<rocksdb::DB> db{opened};
  check_blob_files(*db, path);
  if (opening == Opening::verifying) require(db->VerifyChecksum(), action.c_str());
  return db;
}

/// The empty key names the node whose state it is. It is durable as soon as anything else is.
void claim_state(rocksdb::DB& db, const std::filesystem::path& path, NodeId owner,
                 Opening opening) {
  std::string named;
  const rocksdb::Status status = db.Get({}, "", &named);
  if (!status.IsNotFound()) {
    require(status, ("read " + quoted(path)).c_str());
    if (named != std::to_string(owner))
      throw Damage{quoted(path) + " is damaged: it belongs to another node"};
  } else if (!only_reads(opening)) {
    rocksdb::WriteOptions options;
    options.disableWAL = true;
    require(db.Put(options, "", std::to_string(owner)), "write the state");
  }
}

class RocksStorage : public Storage {
 public:
  RocksStorage(const std::filesystem::path& folder, NodeId owner, Opening opening)
      : opening_(opening),
        logs_(open_segmented_log(folder / "log", owner, opening)),
        state_db_(open_state_database(folder / "state", opening, env_)) {
    claim_state(*state_db_, folder / "state", owner, opening);
    if (opening == Opening::existing) reclaimer_.request();  // For what the last run has left.
  }

  LogStore& logs() override { return *logs_; }
  std::shared_ptr<StateStore> open_state(ShardId shard) override {
    auto state =
        make_rocks_state({*state_db_, writer_, reclaimer_, opening_ != Opening::existing}, shard);
    if (!only_reads(opening_)) state->clear_staged();  // A crash may have left some.
    return state;
  }
  void sync_state() override {
    writer_.finish();
    require(state_db_->Flush({}), "flush the state");
  }

 private:
  Opening opening_;
  std::unique_ptr<LogStore> logs_;
  std::unique_ptr<rocksdb::Env> env_;
  std::unique_ptr<rocksdb::DB> state_db_;
  Reclaimer reclaimer_{*state_db_};
  StateWriter writer_;
};

/// RocksDB keeps only the text of an `errno`, at the end of its message. Zero if it is of no note.
int error_number_in(const std::string& message) {
  for (const int error : {EIO, EBADMSG, EUCLEAN, EDQUOT, EMFILE, ENFILE, ENOMEM}) {
    if (message.ends_with(std::generic_category().message(error))) return error;
  }
  return 0;
}

bool is_about_a_read(const std::string& message) {
  const auto says = [&](const char* words) { return message.find(words) != std::string::npos; };
  return says("While pread") || says("While reading") || says("for random read:") ||
         says("for sequentially read");
}

}  // namespace

std::unique_ptr<Storage> open_rocks(const std::filesystem::path& folder, NodeId owner,
                                    Opening opening) {
  return std::make_unique<RocksStorage>(folder, owner, opening);
}

void require(const rocksdb::Status& status, const char* action) {
  if (status.ok()) return;
  const std::string failure = std::string{"cannot "} + action;
  const std::string reason = status.ToString();
  if (status.IsCorruption() || status.IsPathNotFound())
    throw Damage{failure + ", which is damaged: " + reason};
  throw_file_error(status.IsNoSpace() ? ENOSPC : error_number_in(reason), is_about_a_read(reason),
                   failure, reason);
}

}  // namespace muster::runtime
