#pragma once

#include <cstdint>
#include <list>
#include <string>
#include <unordered_map>
#include <vector>

#include "supervisors/core/child.hpp"

namespace muster::supervisors {

/// A supervisor's children in start order, each found in constant time by its id or its actor.
class Children {
 public:
  void add(ChildPtr child);
  /// Also takes it out of the registry.
  void remove(const Child& child);
  void reindex(Child& child, std::uint64_t previous_actor_id);

  [[nodiscard]] ChildPtr find(const std::string& id) const;
  /// A child that has exited is still found by its last actor.
  [[nodiscard]] ChildPtr find(const ActorRef& actor) const;

  [[nodiscard]] std::vector<ChildPtr> all() const;
  /// The children that restart when `child` does, itself included.
  [[nodiscard]] std::vector<ChildPtr> group_of(const ChildPtr& child, Strategy strategy) const;

 private:
  using Place = std::list<ChildPtr>::const_iterator;

  std::list<ChildPtr> in_order_;
  std::unordered_map<std::string, Place> by_id_;
  std::unordered_map<std::uint64_t, ChildPtr> by_actor_;
};

}  // namespace muster::supervisors
