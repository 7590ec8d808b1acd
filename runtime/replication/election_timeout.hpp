#pragma once

#include "runtime/model/time.hpp"

namespace muster::runtime {

/// A voter stands for election after one to two times this much silence from its leader. It is
/// long, so that a busy leader is not deposed. A dead one is found sooner, by its connection.
inline constexpr Millis default_election_timeout{1000};

// Heartbeats keep their pace whatever is chosen, so the nodes of a cluster need not agree on it.
inline constexpr Millis min_election_timeout{500};
inline constexpr Millis max_election_timeout{60'000};

}  // namespace muster::runtime
