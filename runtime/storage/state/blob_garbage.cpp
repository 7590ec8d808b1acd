#include "runtime/storage/state/blob_garbage.hpp"

#include <rocksdb/db.h>

#include <algorithm>
#include <vector>

#include "runtime/storage/folder/space.hpp"

namespace muster::runtime {

std::size_t files_worth_emptying(std::span<const BlobFile> files, std::uint64_t room) {
  BlobFile sum;
  std::size_t worth = 0;
  for (std::size_t count = 0; const BlobFile& file : files) {
    ++count;
    sum.bytes += file.bytes;
    sum.garbage += file.garbage;
    if (sum.bytes - sum.garbage > room) break;
    if (2 * sum.garbage >= sum.bytes && 2 * file.garbage >= file.bytes) worth = count;
  }
  return worth;
}

BlobGarbage find_blob_garbage(rocksdb::DB& db) {
  rocksdb::ColumnFamilyMetaData stored;
  db.GetColumnFamilyMetaData(&stored);
  std::vector<BlobFile> files;
  files.reserve(stored.blob_files.size());
  for (const rocksdb::BlobMetaData& file : stored.blob_files)
    files.push_back({file.total_blob_bytes, file.garbage_blob_bytes});
  // A compaction writes all of its copies before it frees anything.
  const std::size_t worth = files_worth_emptying(files, free_bytes(db.GetName()) / 2);
  BlobGarbage garbage{.files = worth, .all_files = files.size()};
  for (const BlobFile& file : std::span{files}.first(worth)) garbage.bytes += file.garbage;
  if (worth > 0) {  // RocksDB rounds down.
    garbage.share =
        std::min(1.0, (static_cast<double>(worth) + 0.5) / static_cast<double>(files.size()));
  }
  return garbage;
}

void steer_blob_garbage(rocksdb::DB& db) {
  const BlobGarbage garbage = find_blob_garbage(db);
  const double files_now =
      db.GetOptions().blob_garbage_collection_age_cutoff * static_cast<double>(garbage.all_files);
  // Setting an option rewrites a file, so it is done only for a change.
  if (static_cast<std::size_t>(files_now) == garbage.files) return;
  // A fault that matters also fails the next write, which reports it.
  db.SetOptions({{"blob_garbage_collection_age_cutoff", std::to_string(garbage.share)}})
      .PermitUncheckedError();
}

}  // namespace muster::runtime
