#pragma once

#include <cstddef>
#include <map>
#include <optional>

#include "runtime/model/id.hpp"
#include "runtime/model/time.hpp"

namespace muster::runtime {

/// How long a leader lets small requests wait, so that those of several routers share an entry.
/// Each entry costs every voter a sync and two messages.
///
/// They wait for the entry before them, unless that is slow. Then they wait for the routers that it
/// has answered, if those came straight back the last time, but no longer than that entry took. A
/// busy router that just missed the next entry would lose more. A lone client never waits.
class Pacing {
 public:
  void asked(NodeId router, Instant now);
  void submitted(std::size_t bytes, Instant now);
  void answered(NodeId router, Instant now);

  /// For requests of that many bytes together. It may be in the past.
  [[nodiscard]] std::optional<Instant> until(std::size_t bytes, bool entry_under_way) const;

 private:
  struct Habit {
    std::optional<Instant> due;  ///< From its answer until its next request.
    bool comes_back = false;
  };

  std::map<NodeId, Habit> routers_;
  // Of the latest entry.
  Instant submitted_at_;
  std::size_t submitted_bytes_ = 0;
};

}  // namespace muster::runtime
