#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runtime/model/random.hpp"
#include "runtime/replication/message.hpp"
#include "runtime/shard/state.hpp"

namespace muster::runtime {

/// How a leader answers the fetches that name a glob. It tells them which queues have jobs, and
/// they lease from those by name, so the state machine knows nothing of globs.
class GlobWatches {
 public:
  explicit GlobWatches(State& state) : state_(state) {}

  /// It may flush the state, so only between two entries.
  Supply look(const WatchQueue& watch, NodeId router, Instant now, Random& random);

  /// A queue has gained jobs. Returns whom to wake, and for which glob.
  std::vector<std::pair<NodeId, std::string>> jobs_ready(const std::string& queue);

 private:
  void prune_stocked();

  State& state_;
  /// Every queue that has jobs to give, and some that have had. It is made at the first look.
  std::optional<std::set<std::string>> stocked_;
  std::string pruned_until_;
  std::map<std::pair<NodeId, std::string>, Instant> watchers_;
  Instant prune_at_;
};

}  // namespace muster::runtime
