#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "runtime/model/cluster/effect.hpp"
#include "runtime/model/command.hpp"
#include "runtime/model/time.hpp"
#include "runtime/replication/message.hpp"

namespace muster::runtime {

/// A reading of a node's two clocks.
struct Now {
  Instant instant;
  WallTime wall;
};

/// Fetches on a node wait for a queue that has nothing to give.
struct Watcher {
  std::string queue;
  NodeId node = 0;
  std::uint32_t waiting = 0;
};

/// What a replica needs done. Only a leader has watchers, wakes, failures and deliveries.
struct Actions {
  std::optional<LogWrite> write;
  std::vector<Envelope> messages;
  std::vector<Watcher> watchers;
  std::vector<Wake> wakes;  ///< For the queues that have gained jobs.
  std::vector<AttemptFailed> failures;
  std::vector<Deliver> deliveries;  ///< For the router; report each reply to the replica.
  bool dropped_copy = false;        ///< The shard has moved away.
  bool marked = false;              ///< Store `Replica::marks` before the messages leave.
  bool installed_snapshot = false;  ///< To be logged.
  std::optional<Micros> outage;     ///< To be logged: how long the shard was down, by wall clocks.
};

inline void keep_earliest(std::optional<Instant>& earliest, std::optional<Instant> other) {
  if (other) earliest = std::min(earliest.value_or(*other), *other);
}

}  // namespace muster::runtime
