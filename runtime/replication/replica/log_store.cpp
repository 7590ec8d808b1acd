#include "runtime/replication/replica/log_store.hpp"

#include <algorithm>

#include "runtime/model/encoding.hpp"

namespace muster::runtime {

const Server* Configuration::find(NodeId id) const {
  const auto server = std::ranges::find(servers, id, &Server::id);
  return server != servers.end() ? &*server : nullptr;
}

std::size_t Configuration::voters() const {
  return std::ranges::count(servers, true, &Server::voter);
}

std::vector<LogWrite> founding_writes(NodeId founder, ShardId shards) {
  const auto entry = std::make_shared<const LogEntry>(
      LogEntry{1, LogEntry::Kind::configuration, encode(std::vector<Server>{{founder, true}})});
  std::vector<LogWrite> writes;
  for (ShardId shard = 0; shard < shards; ++shard) {
    writes.push_back({.shard = shard, .head = {.term = 1, .last = 1}, .entries = {entry}});
  }
  return writes;
}

}  // namespace muster::runtime
