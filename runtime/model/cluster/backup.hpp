#pragma once

// A backup is read from the shards' leaders, in pieces, and changes nothing.
// runtime/replication/router/backups.hpp explains how all shards are copied at the same moment.

#include <cstdint>
#include <string>
#include <variant>

#include "runtime/model/id.hpp"

namespace muster::runtime {

/// Drawn at random.
enum class BackupId : std::uint64_t {};

/// Has every shard keep its state as it is at one moment. -> BackupBegun
struct BeginBackup {
  BackupId id{};
};

/// A shard's pieces are read in order, from 0. The latest may be asked for again. UNAVAILABLE may
/// mean that the backup is lost, with the leader that kept it. -> BackupPiece
struct ReadBackup {
  BackupId id{};
  ShardId shard = 0;
  std::uint64_t piece = 0;
};

/// -> Done
struct EndBackup {
  BackupId id{};
};

using BackupQuery = std::variant<BeginBackup, ReadBackup, EndBackup>;

struct BackupBegun {
  ShardId shards = 0;
  std::uint64_t jobs = 0;
};

struct BackupPiece {
  std::string bytes;       ///< An encoded `std::vector<KeyValue>`, or nothing after the last.
  std::uint64_t jobs = 0;  ///< How many of those are jobs, to show progress by.
};

}  // namespace muster::runtime
