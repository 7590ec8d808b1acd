#pragma once

#include <filesystem>

#include "runtime/replication/replica/rollback_detector.hpp"
#include "runtime/storage/log/file.hpp"
#include "runtime/storage/storage.hpp"

namespace muster::runtime {

/// The file `marks` in a data folder, with one sector for each shard's `Marks`. Each shard's may be
/// used from a thread of its own.
class MarkFile {
 public:
  MarkFile(const std::filesystem::path& folder, NodeId self, File::Mode mode = File::Mode::write);

  /// Whether the cluster has gone on without changes that this stopped node's folder holds.
  static bool tells_of_divergence(const std::filesystem::path& folder, const Identity& identity);

  /// Blank if a power cut has torn them, or they are those of a former member in this folder.
  [[nodiscard]] Marks read(ShardId shard) const;
  /// Without `sync` they survive the process, but a power cut only once the kernel has written them
  /// back. A failure is ignored: older marks are still true.
  void write(ShardId shard, Marks marks, bool sync = false);

 private:
  File file_;
  NodeId self_;
};

}  // namespace muster::runtime
