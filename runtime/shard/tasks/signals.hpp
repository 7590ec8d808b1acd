#pragma once

// Signals, which a task keeps until it awaits them.

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

Reply apply(Turn& turn, Signal&& signal);

/// Uses up the unused signal at that place, and returns its payload.
std::string take_signal(Turn& turn, Task& task, std::size_t place);
/// For a wait that is forgotten. The signal's sender will not send it again.
void restore_signal(Turn& turn, Task& task, std::string name, std::string payload);

/// Forgets one of the keys that signals have had for DEDUP. There must be one.
void forget_signal_key(State& state, Task& task);

}  // namespace muster::runtime
