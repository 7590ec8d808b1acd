#pragma once

#include <functional>
#include <memory>
#include <string>

#include "actors/clock.hpp"
#include "actors/cluster/membership.hpp"
#include "actors/entropy.hpp"
#include "actors/node/transport.hpp"
#include "actors/router/call_queue.hpp"
#include "actors/threads/executor.hpp"
#include "muster/supervisors/registry.hpp"
#include "runtime/replication/election_timeout.hpp"
#include "runtime/storage/folder/data_folder.hpp"
#include "runtime/storage/folder/mark_file.hpp"
#include "tls/certificate.hpp"

namespace muster::actors {

/// What a node keeps for its actors. It outlives them all.
struct NodeContext {
  NodeContext(const runtime::Identity& identity, std::optional<std::filesystem::path> roster_file)
      : identity(identity), membership(identity, std::move(roster_file)) {}

  runtime::Identity identity;
  bool worker = false;
  std::unique_ptr<runtime::DataFolder> folder;
  std::unique_ptr<runtime::Storage> storage;  ///< A worker node has none.
  std::optional<runtime::MarkFile> marks;     ///< With a folder and a cluster port.
  std::shared_ptr<Clock> clock;
  runtime::Address advertised;
  std::vector<runtime::Address> seeds;  ///< Dialled too while a member is out of touch.
  std::shared_ptr<const tls::Certificate> certificate;  ///< Null if nodes speak no TLS.
  runtime::Millis election_timeout = runtime::default_election_timeout;
  /// Logs why the node cannot go on, and has it stop. It does not wait.
  std::function<void(const std::string&)> retire;
  /// As `NodeOptions::restart_process`.
  std::function<void()> restart_process;

  Membership membership;
  Transport transport{identity.node, identity.shards};
  std::shared_ptr<CallQueue> calls = std::make_shared<CallQueue>();
  /// From the exit of a router actor until its successor, or the node's stop, takes it.
  std::unique_ptr<runtime::Router> stopped_router;
  std::shared_ptr<supervisors::Registry> registry = std::make_shared<supervisors::Registry>();
  Executor executor{identity.shards + 2U};  ///< For the replicas, storage and the router.
};

}  // namespace muster::actors
