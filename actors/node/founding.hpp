#pragma once

// How nodes with empty folders and one list of peers become a cluster.
//
// Each is a *candidate*: it stores an id, and then tells it to whoever asks. All keep asking each
// other. Once the first of the list has heard from every other that it is a candidate on the same
// terms, it founds the cluster, with all their ids in its roster. The others find their ids there.
//
// - Only one node may found, and not while any peer is silent or has data. So there is one cluster.
// - Each shard has all its voters from its first entry, so it answers nothing that one disk holds.
// - The first entries follow from the *founding roster*, whose version is zero. Each founder writes
//   them itself, so the cluster starts even if the one that founded it is lost at once.
// - A candidate that crashes comes back with its id. One that is wiped has a new id, which no
//   roster lists, and joins as any newcomer does.

#include <vector>

#include "actors/node/cluster_port.hpp"
#include "runtime/storage/folder/data_folder.hpp"

namespace muster::actors {

/// Who a new node is, and what it starts with.
struct Beginning {
  runtime::Identity identity;
  runtime::Roster roster;
  std::vector<runtime::LogWrite> first_writes;
};

/// Blocks until this node has founded a cluster with its peers, or may join theirs. It has `port`
/// advertise the node's own entry. See `NodeOptions::on_waiting` for how long it waits.
/// `folder` is null for a node in memory.
Beginning meet_peers(const ClusterOptions& options,
                     const std::function<void(const std::string&)>& on_waiting, ClusterPort& port,
                     const runtime::DataFolder* folder, runtime::ShardId shards);

/// For a folder that has its identity. If it kept the candidate's id, it could come back from a
/// loss of all else as if it had never voted.
void end_candidacy(const runtime::DataFolder& folder);

}  // namespace muster::actors
