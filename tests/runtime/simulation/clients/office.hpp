#pragma once

#include "tests/runtime/simulation/clients/caller.hpp"
#include "tests/runtime/simulation/clients/menu.hpp"
#include "tests/runtime/simulation/rules/orders.hpp"

namespace muster::simulation {

/// What the clients that use the menu's features share.
struct Office {
  enum class Phase : std::uint8_t {
    preparing,
    working,
    winding_down,  ///< Nothing new is asked for, and workers only finish what there is.
    closed,
  };

  World& world;
  const Plan& plan;
  Caller& caller;
  const Chronicle& chronicle;
  TopicRules& topics;
  Menu menu{world, plan};
  Orders orders{world, plan};
  Phase phase = Phase::preparing;

  [[nodiscard]] bool working() const { return phase == Phase::working; }

  /// Calls `act` in the node's process again and again, with lulls up to `longest`, while working.
  void repeat(Node& node, Micros longest, const std::function<void()>& act) {
    node.tenant().after(world.between(0ms, longest), [this, &node, longest, act] {
      if (working()) act();
      if (phase <= Phase::working) repeat(node, longest, act);
    });
  }
};

}  // namespace muster::simulation
