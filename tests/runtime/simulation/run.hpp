#pragma once

#include <optional>
#include <string>

#include "tests/runtime/simulation/world.hpp"

namespace muster::simulation {

struct Verdict {
  std::optional<std::string> failure;
  std::uint64_t digest = 0;
  Sightings sightings{};
};

/// The life of one cluster: it is founded, grows and works under faults, and must then recover.
Verdict run(std::uint64_t seed, bool tracing);

}  // namespace muster::simulation
