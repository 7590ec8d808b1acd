#pragma once

#include <caf/actor_system.hpp>
#include <caf/execution_unit.hpp>

#include "actors/threads/batching_actor.hpp"
#include "actors/threads/relay.hpp"

namespace muster::actors {

/// An actor that runs on a `Relay`, whoever spawns it or sends to it.
class RelayActor : public BatchingActor {
 public:
  RelayActor(caf::actor_config& config, Relay& relay, Relay::Pace pace = Relay::Pace::may_block)
      : BatchingActor(config), unit_(*this, relay, pace) {}

  using BatchingActor::enqueue;
  void enqueue(caf::mailbox_element_ptr message, caf::execution_unit* /*senders*/) override {
    BatchingActor::enqueue(std::move(message), &unit_);
  }

  void launch(caf::execution_unit* /*spawners*/, bool lazy, bool hide) override {
    BatchingActor::launch(&unit_, lazy, hide);
  }

 private:
  /// Where CAF hands the actor in when it has work to do.
  struct Unit final : caf::execution_unit, Relay::Member {
    Unit(RelayActor& actor, Relay& relay, Relay::Pace pace)
        : execution_unit(&actor.home_system()), Member(relay, pace), actor(actor) {}

    void exec_later(caf::resumable* /*actor*/) override { schedule(); }

    bool step() override {
      // The actors that this one wakes outside the relay go to CAF's scheduler.
      if (actor.resume(actor.home_system().dummy_execution_unit(), 1) == resume_later) return true;
      actor.intrusive_ptr_release_impl();  // CAF has added a reference. This may be the last.
      return false;
    }

    RelayActor& actor;
  };

  Unit unit_;
};

}  // namespace muster::actors
