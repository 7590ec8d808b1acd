#pragma once

#include "tests/runtime/simulation/clients/office.hpp"

namespace muster::simulation {

/// Adds the menu's jobs from one node, in bursts, so that they meet in their queues.
void start_producer(Office& office, Node& node);

/// Has more bytes of jobs die into a dead-letter queue at once than one entry may copy.
void start_avalanches(Office& office, Node& node);

}  // namespace muster::simulation
