#pragma once

#include <cstddef>
#include <optional>

#include "runtime/model/time.hpp"

namespace muster::runtime {

/// Each entry costs every voter a sync and two messages. So a leader lets small requests wait for
/// the entry that is under way, unless that is slow, and they then share the next.
class Pacing {
 public:
  void submitted(std::size_t bytes, Instant now) {
    submitted_at_ = now;
    submitted_bytes_ = bytes;
  }

  /// For requests of that many bytes together. It may be in the past.
  [[nodiscard]] std::optional<Instant> until(std::size_t bytes, bool entry_under_way) const {
    if (!entry_under_way || submitted_bytes_ + bytes >= large_entry_bytes) return std::nullopt;
    return submitted_at_ + slow_entry;
  }

 private:
  /// Replicating an entry costs about as much as this many bytes of commands in it.
  static constexpr std::size_t large_entry_bytes = 8 << 10;
  static constexpr Millis slow_entry{10};

  // Of the latest entry.
  Instant submitted_at_;
  std::size_t submitted_bytes_ = 0;
};

}  // namespace muster::runtime
