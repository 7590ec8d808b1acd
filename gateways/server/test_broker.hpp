#pragma once

#include <functional>
#include <optional>

#include "actors/broker.hpp"

namespace muster::gateway {

/// The broker of a node whose clock a test moves.
class TestBroker : public actors::Broker {
 public:
  using Advanced = std::function<void(std::optional<runtime::Error>)>;

  /// Does not block. It calls `done` once, on any thread.
  virtual void advance(runtime::Millis by, Advanced done) = 0;
};

}  // namespace muster::gateway
