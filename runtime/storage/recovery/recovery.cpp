#include "runtime/storage/recovery/recovery.hpp"

#include <deque>

#include "runtime/shard/machine.hpp"
#include "runtime/storage/folder/data_folder.hpp"
#include "runtime/storage/folder/mark_file.hpp"
#include "runtime/storage/folder/quoted.hpp"
#include "runtime/storage/folder/roster_file.hpp"
#include "runtime/storage/recovery/verifying.hpp"

namespace muster::runtime {
namespace {

namespace fs = std::filesystem;

/// How much is held in memory at a time, however large a shard is.
constexpr std::size_t chunk_bytes = 8 << 20;

/// A stopped node's folder, locked and open for reading.
struct Survivor {
  explicit Survivor(const fs::path& path) : path(path), folder(path, FolderLock::Use::read) {
    const auto known = folder.identity();
    if (!known) throw std::runtime_error{quoted(path) + " holds no node's data"};
    identity = *known;
    storage = folder.open_read_only();
    roster = read_roster(folder.roster_file());
  }

  /// A node keeps its copy of a shard that has moved away until the shard's leader lets it go.
  [[nodiscard]] bool has_lost(ShardId shard) const {
    return shard < roster.placement.size() &&
           std::ranges::count(roster.placement[shard], identity.node) == 0;
  }

  fs::path path;
  DataFolder folder;
  Identity identity;
  std::unique_ptr<Storage> storage;
  Roster roster;
};

/// One survivor's copy of a shard.
struct ShardCopy {
  const Survivor* survivor = nullptr;
  Term last_term = 0;
  LogIndex last_index = 0;

  /// Raft's order: the later log holds whatever the other holds that may have been committed.
  [[nodiscard]] bool is_later_than(const ShardCopy& other) const {
    return std::pair{last_term, last_index} > std::pair{other.last_term, other.last_index};
  }
};

/// Each shard is taken from one folder, so the answered changes of the other history would be lost.
void require_one_history(const std::deque<Survivor>& survivors) {
  for (const Survivor& survivor : survivors) {
    if (survivors.size() == 1 || !MarkFile::tells_of_divergence(survivor.path, survivor.identity))
      continue;
    throw std::runtime_error{"the cluster has gone on without changes that " +
                             quoted(survivor.path) +
                             " holds, so it cannot be mixed with other folders. Recover from it "
                             "alone, and from the others without it"};
  }
}

void check_paths(const RecoveryPlan& plan) {
  if (plan.survivors.empty()) throw std::runtime_error{"there is no folder to recover from"};
  for (auto path = plan.survivors.begin(); path != plan.survivors.end(); ++path) {
    if (!fs::is_directory(*path)) throw std::runtime_error{"there is no folder " + quoted(*path)};
    if (std::any_of(plan.survivors.begin(), path,
                    [&](const fs::path& other) { return fs::equivalent(*path, other); })) {
      throw std::runtime_error{quoted(*path) + " is named twice"};
    }
  }
  require_vacant(plan.cluster.folder);
}

std::deque<Survivor> open_survivors(const std::vector<fs::path>& paths) {
  std::deque<Survivor> survivors;
  for (const fs::path& path : paths) {
    if (survivors.emplace_back(path).identity.cluster != survivors.front().identity.cluster) {
      throw std::runtime_error{quoted(paths.front()) + " and " + quoted(path) +
                               " belong to different clusters"};
    }
  }
  return survivors;
}

ShardCopy examine(const Survivor& survivor, ShardId shard) try {
  const ShardExtent extent = measure_shard(*survivor.storage, shard, survivor.identity.shards);
  return {&survivor, extent.last_term, extent.last_index};
} catch (const StorageFault& fault) {
  throw StorageFault{"cannot recover from " + quoted(survivor.path) + ": " + fault.what()};
}

std::vector<ShardCopy> choose_copies(const std::deque<Survivor>& survivors,
                                     const RecoveryPlan& plan) {
  std::vector<ShardCopy> chosen(survivors.front().identity.shards);
  std::string missing;
  for (ShardId shard = 0; shard < survivors.front().identity.shards; ++shard) {
    for (const Survivor& survivor : survivors) {
      const ShardCopy copy = examine(survivor, shard);
      if (copy.is_later_than(chosen[shard])) chosen[shard] = copy;
    }
    const Survivor* best = chosen[shard].survivor;
    if (best != nullptr && best->has_lost(shard) && !plan.accept_stale_shards) {
      throw std::runtime_error{"the latest copy of shard " + std::to_string(shard) + " is in " +
                               quoted(best->path) +
                               ", which that shard had moved off, so it may be very old: name a "
                               "folder with a later one, or take it with --accept-stale-shards"};
    }
    if (best == nullptr) missing += (missing.empty() ? "" : ", ") + std::to_string(shard);
  }
  if (!missing.empty() && !plan.accept_empty_shards) {
    throw std::runtime_error{
        "none of these folders holds shard " + missing +
        ": name one that does, or give up those jobs with --accept-empty-shards"};
  }
  return chosen;
}

void store_pairs(StateStore& store, const std::vector<KeyValue>& pairs) {
  for (const KeyValue& pair : pairs) store.put(pair.key, pair.value);
  store.commit();
}

void copy_state(StateStore& from, StateStore& to) {
  const auto snapshot = from.open_snapshot();
  for (auto pairs = snapshot->read(chunk_bytes); !pairs.empty();
       pairs = snapshot->read(chunk_bytes)) {
    store_pairs(to, pairs);
  }
}

/// All of the log, since any entry may have been committed by the nodes that are gone.
void replay(const ShardCopy& copy, State& state) {
  std::size_t unflushed = 0;
  while (state.header.applied_index < copy.last_index) {
    const SharedEntry entry =
        copy.survivor->storage->logs().read(state.shard, ++state.header.applied_index);
    if (entry->kind == LogEntry::Kind::commands)
      runtime::apply(state, decode_stored<Entry>(entry->data));
    unflushed += entry->data.size();
    if (state.weight() + unflushed < chunk_bytes) continue;
    state.flush();
    unflushed = 0;
  }
  state.header.applied_term = copy.last_term;
  state.flush();
}

}  // namespace

Recovery recover(const RecoveryPlan& plan) {
  check_paths(plan);
  const std::deque<Survivor> survivors = open_survivors(plan.survivors);
  require_one_history(survivors);
  const std::vector<ShardCopy> chosen = choose_copies(survivors, plan);
  const ShardId shards = survivors.front().identity.shards;
  Recovery recovery = found_cluster(plan.cluster, shards, [&](ShardId shard, StateStore& store) {
    const ShardCopy& copy = chosen[shard];
    if (copy.survivor == nullptr) return;
    copy_state(*copy.survivor->storage->open_state(shard), store);
    State state{store, shard, shards};
    replay(copy, state);
  });
  for (ShardId shard = 0; shard < shards; ++shard) {
    if (const Survivor* survivor = chosen[shard].survivor)
      recovery.shards[shard].source = survivor->path;
  }
  return recovery;
}

Recovery restore(const BackupReader& backup, const NewCluster& cluster, const OnRead& on_read) {
  require_vacant(cluster.folder);
  backup.verify(on_read);
  const auto shards = static_cast<ShardId>(backup.manifest().shards.size());
  return found_cluster(cluster, shards, [&](ShardId shard, StateStore& store) {
    backup.read(shard, std::bind_front(store_pairs, std::ref(store)), on_read);
  });
}

}  // namespace muster::runtime
