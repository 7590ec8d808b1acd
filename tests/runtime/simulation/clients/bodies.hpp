// A body is a name, which spaces may follow.
#pragma once

#include "tests/runtime/simulation/plan.hpp"

namespace muster::simulation {

inline std::string_view name_in(std::string_view body) { return body.substr(0, body.find(' ')); }

/// Most stay as they are, and some become large enough to be stored apart.
inline std::string padded(World& world, const Plan& plan, std::string name) {
  if (plan.huge_bodies && world.one_in(100)) {
    name.resize(limits::body_bytes >> (2 * world.below(4)), ' ');
    if (name.size() >= 1 << 20) world.saw(Sight::huge_body);
  } else if (world.one_in(20)) {
    name.resize(world.pick<std::size_t>({300, 1'100, 3'000}), ' ');
  }
  return name;
}

}  // namespace muster::simulation
