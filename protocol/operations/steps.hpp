#pragma once

// The operations of multi-step tasks.

#include "protocol/spec.hpp"

namespace muster::protocol {

/// A `runtime::Step` whose action is known.
template <class Action>
struct StepOf {
  runtime::JobRef job;
  std::string name;
  Action action;
};

extern const Spec<runtime::GetStep, std::optional<runtime::StepValue>> get_step;
extern const Spec<StepOf<runtime::SetStep>, runtime::StepValue> set_step;
extern const Spec<StepOf<runtime::SetStep>, runtime::Done> set_checkpoint;
extern const Spec<StepOf<runtime::FailStep>, runtime::Status> fail_step;
extern const Spec<StepOf<runtime::Sleep>, runtime::Done> sleep_step;
/// Without a signal's name, it waits for the step's.
extern const Spec<StepOf<runtime::AwaitSignal>, std::optional<runtime::StepValue>> await_signal;
/// The reply has only the state, the winner and the value.
extern const Spec<StepOf<runtime::First>, runtime::StepEntry> first_step;
extern const Spec<runtime::Signal, runtime::Done> signal_job;
extern const Spec<StepOf<runtime::Spawn>, runtime::Spawned> spawn_child;
extern const Spec<StepOf<runtime::MapItems>, runtime::Count> map_items;
extern const Spec<StepOf<runtime::Join>, runtime::Joined> join_children;
extern const Spec<StepOf<runtime::Undo>, runtime::Done> add_undo;

}  // namespace muster::protocol
