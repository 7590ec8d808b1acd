#include "runtime/storage/blob_garbage.hpp"

#include <rocksdb/db.h>

#include <algorithm>
#include <cmath>
#include <vector>

namespace muster::runtime {

std::size_t files_worth_emptying(std::span<const BlobFile> files) {
  BlobFile sum;
  std::size_t worth = 0;
  for (std::size_t count = 0; const BlobFile& file : files) {
    ++count;
    sum.bytes += file.bytes;
    sum.garbage += file.garbage;
    if (2 * sum.garbage >= sum.bytes && 2 * file.garbage >= file.bytes) worth = count;
  }
  return worth;
}

void steer_blob_garbage(rocksdb::DB& db) {
  rocksdb::ColumnFamilyMetaData stored;
  db.GetColumnFamilyMetaData(&stored);
  std::vector<BlobFile> files;
  files.reserve(stored.blob_files.size());
  for (const rocksdb::BlobMetaData& file : stored.blob_files)
    files.push_back({file.total_blob_bytes, file.garbage_blob_bytes});
  const auto worth = static_cast<double>(files_worth_emptying(files));
  const auto all = static_cast<double>(files.size());
  // RocksDB rounds down. Setting an option rewrites a file, so it is done only for a change.
  if (std::floor(db.GetOptions().blob_garbage_collection_age_cutoff * all) != worth) {
    const double share = worth == 0 ? 0 : std::min(1.0, (worth + 0.5) / all);
    // A fault that matters also fails the next write, which reports it.
    db.SetOptions({{"blob_garbage_collection_age_cutoff", std::to_string(share)}})
        .PermitUncheckedError();
  }
}

}  // namespace muster::runtime
