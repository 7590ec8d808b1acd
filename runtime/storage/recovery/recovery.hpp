#pragma once

// The ways back when a majority of a cluster is gone for good. They give up "answered means kept",
// so only an operator starts one: a change that only the lost nodes had stored is lost with them.

#include <filesystem>
#include <vector>

#include "runtime/storage/recovery/backup_folder.hpp"
#include "runtime/storage/recovery/new_cluster.hpp"

namespace muster::runtime {

struct RecoveryPlan {
  std::vector<std::filesystem::path> survivors;  ///< Data folders of stopped nodes. Only read.
  NewCluster cluster;
  bool accept_empty_shards = false;  ///< Start empty those that no survivor holds.
  bool accept_stale_shards = false;  ///< Take those that had moved off their best survivor.
};

/// Founds a new cluster of one node on the most up-to-date copy of each shard that the survivors
/// hold. Throws `std::runtime_error` with a message for people.
Recovery recover(const RecoveryPlan& plan);

/// The same on a backup. It reads the backup twice, so that a damaged one leaves no folder behind.
Recovery restore(const BackupReader& backup, const NewCluster& cluster, const OnRead& on_read);

}  // namespace muster::runtime
