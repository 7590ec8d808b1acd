#include "runtime/storage/state/reclaimer.hpp"

#include <rocksdb/db.h>

#include <algorithm>
#include <chrono>

#include "runtime/storage/folder/space.hpp"
#include "runtime/storage/state/blob_garbage.hpp"

namespace muster::runtime {
namespace {

/// An erased key also slows every scan that passes it, however small its value was.
constexpr std::uint64_t least_erased_bytes = 256;
/// RocksDB compacts in parts, and frees each before it writes the next.
constexpr std::uint64_t largest_compaction_bytes = 200 << 20;
/// Retention drops a backlog in many slices, which are better compacted together.
constexpr std::chrono::seconds gathering{3};
/// A pass under load is slow, and the next may be the one that has everything to free.
constexpr std::chrono::seconds longest_rest{12};

struct StoredBytes {
  std::uint64_t tables = 0;
  std::uint64_t blobs = 0;
};

StoredBytes stored_bytes(rocksdb::DB& db) {
  rocksdb::ColumnFamilyMetaData stored;
  db.GetColumnFamilyMetaData(&stored);
  return {stored.size, stored.blob_file_size};
}

}  // namespace

Reclaimer::~Reclaimer() {
  {
    const std::lock_guard lock{mutex_};
    stopping_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
}

/// Only a read tells how large a value is. It stops reading once a pass is due, so that the reads
/// cost no more than the passes.
void Reclaimer::will_erase(const std::string& key) {
  if (requested_) erased_bytes_ = worth_a_pass_;  // In case that pass begins before the write.
  if (erased_bytes_ >= worth_a_pass_) return;
  rocksdb::ReadOptions options;
  options.fill_cache = false;
  rocksdb::PinnableSlice value;
  // A value that cannot be read is no longer needed.
  db_.Get(options, db_.DefaultColumnFamily(), key, &value).PermitUncheckedError();
  erased_bytes_ += std::max<std::uint64_t>(value.size(), least_erased_bytes);
}

void Reclaimer::written() {
  if (erased_bytes_ < worth_a_pass_) return;
  erased_bytes_ = 0;
  request();
}

void Reclaimer::request() {
  const std::lock_guard lock{mutex_};
  requested_ = true;
  if (!thread_.joinable()) thread_ = std::thread{[this] { run(); }};
  changed_.notify_one();
}

void Reclaimer::run() {
  using Clock = std::chrono::steady_clock;
  Clock::time_point rested;
  std::unique_lock lock{mutex_};
  for (;;) {
    changed_.wait(lock, [this] { return stopping_ || requested_; });
    if (changed_.wait_for(lock, gathering, [this] { return stopping_.load(); })) return;
    if (Clock::now() < rested && !is_low_on_space(db_.GetName())) continue;
    requested_ = false;
    lock.unlock();
    const Clock::time_point began = Clock::now();
    pass();
    rested = Clock::now() + std::min<Clock::duration>(10 * (Clock::now() - began), longest_rest);
    lock.lock();
  }
}

void Reclaimer::pass() {
  const StoredBytes before = stored_bytes(db_);
  if (before.tables + before.blobs < least_worth) return;
  if (free_bytes(db_.GetName()) < std::min(before.tables, largest_compaction_bytes))
    return request();
  // This has each erasure meet its value, and frees the blob files that are then all garbage.
  if (!compact(0)) return;
  const StoredBytes merged = stored_bytes(db_);
  worth_a_pass_ = std::max(least_worth, merged.tables / 2);
  const BlobGarbage garbage = find_blob_garbage(db_);
  // It may have had room to empty only some of the others.
  if (garbage.bytes >= worth_a_pass_ && compact(garbage.share) &&
      stored_bytes(db_).blobs < merged.blobs)
    request();
  steer_blob_garbage(db_);
}

/// A fault that matters also fails the next write, which reports it.
bool Reclaimer::compact(double share_of_blob_files) {
  rocksdb::CompactRangeOptions options;
  options.canceled = &stopping_;
  options.exclusive_manual_compaction = false;
  options.blob_garbage_collection_policy = rocksdb::BlobGarbageCollectionPolicy::kForce;
  options.blob_garbage_collection_age_cutoff = share_of_blob_files;
  if (share_of_blob_files > 0)
    options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
  return db_.CompactRange(options, nullptr, nullptr).ok();
}

}  // namespace muster::runtime
