#pragma once

#include "runtime/shard/state.hpp"

namespace muster::runtime {

Reply read_state(State& state, const GetState& get);
Reply show_actor(State& state, const LogTime& now, const ShowActor& show);
Reply scan_actors(State& state, const LogTime& now, const ScanActors& scan);

}  // namespace muster::runtime
