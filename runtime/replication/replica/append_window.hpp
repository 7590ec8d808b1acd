#pragma once

#include <cstdint>
#include <vector>

#include "runtime/model/time.hpp"
#include "runtime/replication/replica/log.hpp"

namespace muster::runtime {

/// The entries that a leader has sent to one server, and that this has yet to acknowledge. Each
/// goes once, however long it takes, and again only after the server has rejected what follows it.
class AppendWindow {
 public:
  /// Up to this many bytes are sent again at once: that is cheaper than waiting to see if they
  /// came.
  static constexpr std::uint64_t cheap_bytes = 16 << 10;

  /// The entry that the next message follows on. `match` is the last that the server has.
  [[nodiscard]] LogIndex position(LogIndex match) const { return std::max(sent_, match); }

  /// The next message's entries, up to `last`. None while the window is full.
  std::vector<SharedEntry> take(const Log& log, LogIndex match, LogIndex last);
  /// The server has met a gap.
  void rejected(const Log& log, LogIndex match, Instant now);
  /// Entries for the server are still leaving this node.
  void underway(Instant now);

 private:
  LogIndex sent_ = 0;
  Instant patient_until_;
};

}  // namespace muster::runtime
