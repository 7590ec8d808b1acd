#pragma once

#include "tests/runtime/simulation/clients/bank.hpp"

namespace muster::simulation {

/// Starts a worker that hosts the bank's wallets. It dies and freezes with the node's process.
void start_host(Bank& bank, Node& node);

}  // namespace muster::simulation
