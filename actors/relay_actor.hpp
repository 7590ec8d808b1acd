#pragma once

#include <caf/execution_unit.hpp>

#include "actors/batching_actor.hpp"
#include "actors/relay.hpp"

namespace muster::actors {

/// An actor that runs on a `Relay`, whoever spawns it or sends to it.
class RelayActor : public BatchingActor {
 public:
  RelayActor(caf::actor_config& config, Relay& relay)
      : BatchingActor(config), unit_(*this, relay) {}

  using BatchingActor::enqueue;
  void enqueue(caf::mailbox_element_ptr message, caf::execution_unit* /*senders*/) override {
    BatchingActor::enqueue(std::move(message), &unit_);
  }

  void launch(caf::execution_unit* /*spawners*/, bool lazy, bool hide) override {
    BatchingActor::launch(&unit_, lazy, hide);
  }

 private:
  /// Where CAF hands the actor in when it has work to do.
  struct Unit : caf::execution_unit {
    Unit(RelayActor& actor, Relay& relay)
        : execution_unit(&actor.home_system()), actor(actor), relay(relay) {}

    void exec_later(caf::resumable* /*actor*/) override { relay.run(actor); }

    RelayActor& actor;
    Relay& relay;
  };

  Unit unit_;
};

}  // namespace muster::actors
