#pragma once

#include "tests/runtime/simulation/rules/chronicle.hpp"

namespace muster::simulation {

/// An entry stores no more bodies than it carries, and than its budgets let it copy. This goes by
/// what is written, and not by what the rules say that they have spent.
void check_budget(World& world, const Chapter& chapter);

}  // namespace muster::simulation
