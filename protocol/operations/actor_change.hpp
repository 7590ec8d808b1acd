#pragma once

// The options that FINISH and ASET share.

#include "protocol/parameters.hpp"
#include "runtime/model/actor.hpp"

namespace muster::protocol {

/// The JSON field that goes with a `state`, which may stand beside a body or a result.
inline constexpr std::string_view state_encoding = "state-encoding";

inline void timer_to_set(Parameters& in, runtime::ActorChange::Timer& timer) {
  in.argument<Name>("name", "the timer's name", timer.name);
  in.argument<Duration>("delay", "the timer's delay", timer.delay).shown_as("d");
  in.argument<Payload>("body", "the timer's body", timer.body);
}

/// `change` is an `ActorChange`, or a box of one.
void actor_change_options(Parameters& in, auto& change) {
  using runtime::ActorChange;
  const std::size_t first = in.list.size();
  in.option<Boxed<Payload, &ActorChange::state>>("STATE value", change).encoded_by(state_encoding);
  in.option<Boxed<Flag, &ActorChange::forget>>("FORGET", change);
  in.group_from(first, "[STATE value | FORGET]");
  in.objects<timer_to_set, &ActorChange::timers>("TIMER", change);
  in.option<Boxed<Name, &ActorChange::cancelled_timers>>("UNTIMER name", change).many();
}

}  // namespace muster::protocol
