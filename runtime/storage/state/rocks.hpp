#pragma once

// Storage on disk: the state in RocksDB, beside the logs of log/segmented_log.hpp.

#include <filesystem>
#include <memory>

#include "runtime/storage/storage.hpp"

namespace rocksdb {
class DB;
class Status;
}  // namespace rocksdb

namespace muster::runtime {

std::unique_ptr<Storage> open_rocks(const std::filesystem::path& folder, NodeId owner,
                                    Opening opening);

class Reclaimer;
class StateWriter;

/// What the states of all shards share.
struct StateDatabase {
  rocksdb::DB& db;
  StateWriter& writer;
  Reclaimer& reclaimer;
  /// Each commit waits for the one before it. This is for callers that ignore `asks_to_wait`.
  bool commits_wait = false;
};

std::shared_ptr<StateStore> make_rocks_state(const StateDatabase& database, ShardId shard);

/// Throws a `StorageFault` of its kind, "cannot <action>: <why>", unless the status is a success.
void require(const rocksdb::Status& status, const char* action);

}  // namespace muster::runtime
