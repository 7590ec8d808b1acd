#pragma once

#include "runtime/storage/recovery/backup_folder.hpp"
#include "runtime/storage/recovery/new_cluster.hpp"

namespace muster::runtime {

/// Founds a cluster of one node on a backup. It reads the backup twice, so that a damaged one
/// leaves no folder behind. Throws `std::runtime_error` with a message for people.
Recovery restore(const BackupReader& backup, const NewCluster& cluster, const OnRead& on_read);

}  // namespace muster::runtime
