#pragma once

// A backup is a folder:
//
//   shard-N    the shard's pieces, each after its length in 8 bytes
//   manifest   as text: the format, the time, and the size and checksum of each of those files
//
// The manifest comes last, once all else is synced, so a backup that has one is whole. Every call
// throws `std::runtime_error` with a message for people.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "runtime/model/id.hpp"
#include "runtime/model/time.hpp"
#include "runtime/shard/state_store.hpp"

namespace muster::runtime {

struct BackupManifest {
  struct File {
    std::uint64_t bytes = 0;
    std::uint32_t checksum = 0;
  };

  std::uint64_t format = 0;
  WallTime taken;
  std::uint64_t jobs = 0;
  std::vector<File> shards;

  [[nodiscard]] std::uint64_t bytes() const;
};

/// Is told how many more bytes have been read.
using OnRead = std::function<void(std::uint64_t)>;

/// Unless it is finished, it takes away what it has written.
class BackupWriter {
 public:
  /// The folder must be absent or empty.
  explicit BackupWriter(std::filesystem::path path);
  BackupWriter(const BackupWriter&) = delete;
  ~BackupWriter();

  /// Writes the pieces that `next` gives, until one is empty, in place of any earlier ones.
  BackupManifest::File write(ShardId shard, const std::function<std::string()>& next);
  void finish(const BackupManifest& manifest);

 private:
  std::filesystem::path path_;
  bool made_folder_ = false;
  bool finished_ = false;
  std::vector<std::filesystem::path> written_;
};

class BackupReader {
 public:
  /// Whether a folder looks like a backup, whole or not.
  static bool recognises(const std::filesystem::path& path);

  explicit BackupReader(std::filesystem::path path);

  [[nodiscard]] const BackupManifest& manifest() const { return manifest_; }
  /// Reads every byte.
  void verify(const OnRead& on_read) const;
  /// Damage may show only at the end, after `take` has had it.
  void read(ShardId shard, const std::function<void(const std::vector<KeyValue>&)>& take,
            const OnRead& on_read) const;

 private:
  std::filesystem::path path_;
  BackupManifest manifest_;
};

}  // namespace muster::runtime
