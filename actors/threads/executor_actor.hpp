#pragma once

#include <caf/actor_system.hpp>
#include <caf/execution_unit.hpp>

#include "actors/threads/batching_actor.hpp"
#include "actors/threads/executor.hpp"

namespace muster::actors {

/// An actor that runs on an `Executor`, whoever spawns it or sends to it.
class ExecutorActor : public BatchingActor {
 public:
  ExecutorActor(caf::actor_config& config, Executor& executor,
                Executor::Work work = Executor::Work::may_block)
      : BatchingActor(config), unit_(*this, executor, work) {}

  using BatchingActor::enqueue;
  void enqueue(caf::mailbox_element_ptr message, caf::execution_unit* /*senders*/) override {
    BatchingActor::enqueue(std::move(message), &unit_);
  }

  void launch(caf::execution_unit* /*spawners*/, bool lazy, bool hide) override {
    BatchingActor::launch(&unit_, lazy, hide);
  }

 private:
  /// Where CAF hands the actor in when it has work to do.
  struct Unit final : caf::execution_unit, Executor::Runnable {
    Unit(ExecutorActor& actor, Executor& executor, Executor::Work work)
        : execution_unit(&actor.home_system()), Runnable(executor, work), actor(actor) {}

    void exec_later(caf::resumable* /*actor*/) override { schedule(); }

    bool step() override {
      // The actors that this one wakes outside the executor go to CAF's scheduler.
      if (actor.resume(actor.home_system().dummy_execution_unit(), 1) == resume_later) return true;
      actor.intrusive_ptr_release_impl();  // CAF has added a reference. This may be the last.
      return false;
    }

    ExecutorActor& actor;
  };

  Unit unit_;
};

}  // namespace muster::actors
