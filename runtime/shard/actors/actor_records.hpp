#pragma once

// The rows of durable actors. They are stored as declared here: see encoding.hpp before changing a
// field.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/shard/records.hpp"

namespace muster::runtime {

/// A timer that has not fired yet.
struct ActorTimer {
  QueueNumber queue = 0;
  std::string key;
  std::string name;
  std::string body;
  ElapsedTime due;
  bool put_off = false;  ///< It came due while its queue's input was paused.
};

struct NamedTimer {
  std::string name;
  std::uint64_t number = 0;  ///< Of its `ActorTimer`; once it has fired, of its unfinished message.
  bool fired = false;
};

/// A key has one while it has a state or a timer.
struct Actor {
  QueueNumber queue = 0;
  std::string key;
  std::optional<Payload> state;
  std::uint64_t state_bytes = 0;
  StateVersion version;
  std::vector<NamedTimer> timers;  ///< In the order of their names.
  std::optional<WallTime> handled;
  std::string worker;
};

}  // namespace muster::runtime
