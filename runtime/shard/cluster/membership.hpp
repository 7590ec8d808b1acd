#pragma once

// Changes to the roster. They only say where shards should be: each shard's leader moves its own
// group there, one server at a time.

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

Reply apply(Turn& turn, Enrol&& enrol);
Reply apply(Turn& turn, Dismiss&& dismiss);

}  // namespace muster::runtime
