#pragma once

// Storage on RocksDB. The logs and the state are two databases, so that writing state never waits
// behind the log's sync.

#include <filesystem>
#include <memory>

#include "runtime/storage/storage.hpp"

namespace rocksdb {
class DB;
class Status;
}  // namespace rocksdb

namespace muster::runtime {

/// `verifying` is read-only too, and first checks every block of every table.
enum class Opening { create, existing, read_only, verifying };

std::unique_ptr<Storage> open_rocks(const std::filesystem::path& folder, Opening opening);

std::unique_ptr<LogStore> make_rocks_logs(rocksdb::DB& db, std::filesystem::path folder);
std::shared_ptr<StateStore> make_rocks_state(rocksdb::DB& db, ShardId shard);

/// Throws a `StorageFault` of its kind, "cannot <action>: <why>", unless the status is a success.
void require(const rocksdb::Status& status, const char* action);

}  // namespace muster::runtime
