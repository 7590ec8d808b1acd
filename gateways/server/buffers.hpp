#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>

#include "gateways/server/limits.hpp"

namespace muster::gateway {

/// The memory that a gateway holds for its clients: what they have sent, and what they have not
/// read.
///
/// Each connection has generous limits, which all of them cannot use at once. When memory is tight,
/// nothing more is read ahead, and a connection keeps to an equal share: a larger command is
/// refused, and more replies wait. Whoever is over its share and stalls is dropped.
struct Buffers {
  std::atomic<std::size_t> bytes = 0;
  std::atomic<std::size_t> connections = 0;
  /// Of the replies that the broker has made, and that are not yet among the `bytes`.
  std::atomic<std::size_t> arriving_bytes = 0;

  [[nodiscard]] bool tight() const { return bytes >= limits::tight_bytes; }
  [[nodiscard]] bool full() const { return bytes >= limits::all_buffered_bytes; }
  /// Whether memory is tight, and this is more than one connection's share.
  [[nodiscard]] bool too_much(std::size_t held) const {
    return tight() && held > limits::tight_bytes / std::max<std::size_t>(connections, 1);
  }
};

}  // namespace muster::gateway
