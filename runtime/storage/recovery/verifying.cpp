#include "runtime/storage/recovery/verifying.hpp"

#include "runtime/replication/replica/log.hpp"
#include "runtime/shard/state.hpp"
#include "runtime/storage/folder/quoted.hpp"
#include "runtime/storage/folder/roster_file.hpp"
#include "runtime/storage/state/rocks.hpp"

namespace muster::runtime {
namespace {

/// Large values lie outside the tables, and their checksums are looked at only when they are read.
void read_state(StateStore& store, const std::function<void(std::uint64_t)>& on_read) {
  constexpr std::size_t bytes = 1 << 20;
  const auto snapshot = store.open_snapshot();
  for (auto pairs = snapshot->read(bytes); !pairs.empty(); pairs = snapshot->read(bytes)) {
    for (const KeyValue& pair : pairs) on_read(pair.key.size() + pair.value.size());
  }
}

}  // namespace

ShardExtent measure_shard(Storage& storage, ShardId shard, ShardId shards) {
  const auto store = storage.open_state(shard);
  const Header header = State{*store, shard, shards}.header;
  const LogIndex applied = header.applied_index;
  // Opening the log checks it against the state, and drops one that a snapshot has replaced.
  const Log log{storage.logs(),
                shard,
                {applied, header.applied_term},
                was_installed(applied, store->installed_index(), storage.logs().head(shard))};
  const LogIndex last = log.head().last;
  return {last > applied ? log.term_at(last) : header.applied_term, last, applied, header.counts};
}

ShardExtent check_shard(const DataFolder& folder, Storage& storage, ShardId shard,
                        ShardId shards) try {
  return measure_shard(storage, shard, shards);
} catch (const Damage& damage) {
  throw Damage{"in " + quoted(folder.path()) + ", " + damage.what()};
}

std::vector<ShardExtent> verify_folder(const DataFolder& folder,
                                       const std::function<void(std::uint64_t)>& on_read) {
  const auto identity = folder.identity();
  if (!identity) throw std::runtime_error{quoted(folder.path()) + " holds no node's data"};
  read_roster(folder.roster_file());
  const auto storage = open_rocks(folder.path(), identity->node, Opening::verifying);
  std::vector<ShardExtent> shards;
  for (ShardId shard = 0; shard < identity->shards; ++shard) {
    shards.push_back(check_shard(folder, *storage, shard, identity->shards));
    try {
      read_state(*storage->open_state(shard), on_read);
    } catch (const Damage& damage) {
      // The tables have passed, and RocksDB does not say which of the others it was reading.
      throw Damage{"in " + quoted(folder.path() / "state" / "*.blob") + ", " + damage.what()};
    }
  }
  return shards;
}

}  // namespace muster::runtime
