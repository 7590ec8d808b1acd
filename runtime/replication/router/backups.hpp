#pragma once

// A backup is the whole cluster at one moment. Shards that were copied at different moments would
// disagree: a letter could have left its sender's outbox and not have reached its receiver's copy,
// or be in that copy though its sender had yet to write it. So would they about what one client
// has done on two of them. Hence three steps:
//
// 1. Each leader pins its state, and pauses: it goes on logging, but applies and answers nothing.
// 2. Once all have answered, all are paused together. That is the moment, and they are told to
//    resume. `Resume` bypasses the shard clients, whose requests may all be waiting for it.
// 3. Each confirms that it had applied nothing by then. That read proves that it still led.
//
// A pause ends by itself if the router dies. The backup is then refused in step 3, never wrong.

#include <vector>

#include "runtime/replication/router/shard_client.hpp"

namespace muster::runtime {

/// A router's part in backups. A leader's is in pins.hpp.
class Backups {
 public:
  Backups(NodeId self, std::vector<ShardClient>& clients) : self_(self), clients_(clients) {}

  void start(const BackupQuery& query, Answer answer);
  void send(std::vector<Envelope>& out);

 private:
  void pin(BackupId id, Answer answer);
  void confirm(BackupId id, const std::vector<LogIndex>& pinned, Answer answer);
  void ask_all(const Query& query, Answer answer);

  NodeId self_;
  std::vector<ShardClient>& clients_;
  std::vector<BackupId> to_resume_;
};

}  // namespace muster::runtime
