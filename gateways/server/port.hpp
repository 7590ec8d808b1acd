#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "gateways/server/session.hpp"

namespace muster::gateway {

using SteadyClock = std::chrono::steady_clock;

/// What the loops of one port share. Any of them may use it.
struct Port {
  const WireProtocol wire;
  const Host host;  ///< Each loop has a copy.
  const std::shared_ptr<actors::Broker> broker;
  const std::chrono::milliseconds send_timeout;
  /// Calls `Loop::review` for each.
  const std::function<void()> review_all;
  std::atomic<std::size_t> loops_in_use = 0;  ///< Those that have connections.
  std::atomic<SteadyClock::time_point> next_warning{};

  /// Tells a client that it is one too many.
  void turn_away(int socket) const;
  /// For connections that cannot be taken, or kept.
  void warn_sparingly(const std::string& message);
};

}  // namespace muster::gateway
