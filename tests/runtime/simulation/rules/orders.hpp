#pragma once

#include "tests/runtime/simulation/clients/bodies.hpp"
#include "tests/runtime/simulation/clients/menu.hpp"
#include "tests/runtime/simulation/rules/topic_rules.hpp"

namespace muster::simulation {

/// Every job and record that a client has asked for. Each has a body of its own, by which it is
/// counted in the end: once if it was accepted, never if it was refused, and else at most once.
class Orders {
 public:
  struct Order {
    std::string body;
    std::optional<bool> accepted;
    /// It comes with the finish under this token, and only with that.
    std::optional<JobRef> finish;
    /// It has a duplicate's name, so it may be accepted and yet leave no trace.
    bool may_merge = false;

    [[nodiscard]] std::string name() const { return std::string{name_in(body)}; }
  };

  Orders(World& world, const Plan& plan) : world_(world), plan_(plan) {}

  Order& place(Role role);
  void audit(const Chronicle& chronicle, const TopicRules& topics) const;

 private:
  World& world_;
  const Plan& plan_;
  std::deque<Order> orders_;
};

}  // namespace muster::simulation
