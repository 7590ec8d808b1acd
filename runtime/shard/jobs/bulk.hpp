#pragma once

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

/// The commands that take a list of jobs and answer with a count, most of them Disque's.
Reply apply(Turn& turn, Bulk&& bulk);

}  // namespace muster::runtime
