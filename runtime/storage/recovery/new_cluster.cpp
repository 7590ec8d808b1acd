#include "runtime/storage/recovery/new_cluster.hpp"

#include <deque>

#include "runtime/storage/folder/data_folder.hpp"
#include "runtime/storage/folder/quoted.hpp"

namespace muster::runtime {
namespace {

/// Makes a state the snapshot that a group of one starts from, and returns its empty log.
LogWrite start_group(State& state, NodeId voter) {
  Header& header = state.header;
  const LogIndex index = ++header.applied_index;
  const Term term = ++header.applied_term;
  header.configuration = encode(Configuration{{{voter, true}}, index});
  header.roster = {};
  state.flush();
  return {.shard = state.shard, .head = {.term = term, .first = index + 1, .last = index}};
}

RecoveredShard summary_of(const Header& header) {
  RecoveredShard shard{.last_entry = header.applied_index, .counts = header.counts};
  if (header.time.wall != WallTime{}) shard.last_change = header.time.wall;
  return shard;
}

}  // namespace

void require_vacant(const std::filesystem::path& folder) {
  std::error_code error;
  if (!exists(folder) || is_vacant(folder, error)) return;
  if (error && is_directory(folder))
    throw std::runtime_error{"cannot list " + quoted(folder) + ": " + error.message()};
  throw std::runtime_error{quoted(folder) + " is not empty: name a new folder"};
}

Recovery found_cluster(const NewCluster& cluster, ShardId shards,
                       const std::function<void(ShardId, StateStore&)>& fill) {
  Recovery recovery;
  const auto build = [&](Storage& storage) {
    std::vector<std::shared_ptr<StateStore>> stores;
    std::deque<State> states;
    std::vector<State*> all;
    for (ShardId shard = 0; shard < shards; ++shard) {
      StateStore& store = *stores.emplace_back(storage.open_state(shard));
      fill(shard, store);
      all.push_back(&states.emplace_back(store, shard, shards));
      recovery.shards.push_back(summary_of(states.back().header));
    }
    recovery.gaps = reconcile(all, cluster.now);
    std::vector<LogWrite> logs;
    logs.reserve(states.size());
    for (State& state : states) logs.push_back(start_group(state, cluster.node));
    for (const auto& store : stores) store->commit();
    storage.sync_state();
    storage.logs().write(logs);
  };
  DataFolder{cluster.folder}.initialise({cluster.node, cluster.id, shards, true}, build);
  return recovery;
}

}  // namespace muster::runtime
