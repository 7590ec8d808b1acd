#pragma once

// RocksDB frees a file of large values once all of them are dead, and its compactions move the live
// ones out of a fixed share of the oldest files, dead or not. Left at that, a backlog would be
// copied again and again. So the share is steered to those files that are mostly garbage.

#include <cstdint>
#include <span>

namespace rocksdb {
class DB;
}

namespace muster::runtime {

struct BlobFile {
  std::uint64_t bytes = 0;
  std::uint64_t garbage = 0;
};

/// Of the files, oldest first, how many to empty: as many as together are half garbage, so that no
/// more is copied than is freed, and whose live values fit into `room`.
std::size_t files_worth_emptying(std::span<const BlobFile> files, std::uint64_t room);

/// Those of a database.
struct BlobGarbage {
  double share = 0;         ///< Of all files, as RocksDB's options take it.
  std::uint64_t bytes = 0;  ///< That emptying them frees.
  std::size_t files = 0;
  std::size_t all_files = 0;
};
BlobGarbage find_blob_garbage(rocksdb::DB& db);

/// Has the next compactions empty those.
void steer_blob_garbage(rocksdb::DB& db);

}  // namespace muster::runtime
