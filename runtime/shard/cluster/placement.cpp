#include "runtime/shard/cluster/placement.hpp"

#include <map>
#include <set>
#include <utility>

namespace muster::runtime {
namespace {

using Group = std::vector<NodeId>;
using Loads = std::map<NodeId, std::size_t>;

bool holds(const Group& group, NodeId node) { return std::ranges::count(group, node) > 0; }

/// The least loaded member that a group does not have yet, or zero.
NodeId best_addition(const Group& group, const Loads& loads) {
  NodeId best = 0;
  for (const auto& [node, load] : loads) {
    if (!holds(group, node) && (best == 0 || load < loads.at(best))) best = node;
  }
  return best;
}

void spread_copies(std::vector<Group>& groups, Loads loads, std::size_t voters) {
  for (Group& group : groups) {
    std::erase_if(group, [&](NodeId node) { return !loads.contains(node); });
    for (const NodeId node : group) ++loads[node];
  }
  for (Group& group : groups) {
    while (group.size() < std::min(voters, loads.size()))
      ++loads[group.emplace_back(best_addition(group, loads))];
  }
  // Always from the fullest, or it would drain one member only to refill it from another.
  for (;;) {
    const auto [to, from] = std::ranges::minmax_element(loads, {}, &Loads::value_type::second);
    if (from->second < to->second + 2) return;
    for (Group& group : groups) {
      if (!holds(group, from->first) || holds(group, to->first)) continue;
      std::ranges::replace(group, from->first, to->first);
      break;
    }
    --from->second;
    ++to->second;
  }
}

/// Passes one of `from`'s leaderships on, along a chain of groups if need be, so that it ends with
/// a member that leads at most `most`.
bool shed_leadership(std::vector<Group>& groups, Loads& leads, NodeId from, std::size_t most,
                     std::set<NodeId>& tried) {
  for (Group& group : groups) {
    if (group.front() != from) continue;
    for (NodeId& heir : group) {
      if (!tried.insert(heir).second) continue;
      if (leads[heir] > most && !shed_leadership(groups, leads, heir, most, tried)) continue;
      --leads[from];
      ++leads[heir];
      std::swap(group.front(), heir);
      return true;
    }
  }
  return false;
}

void spread_leaders(std::vector<Group>& groups, Loads leads) {
  for (const Group& group : groups) ++leads[group.front()];
  for (bool moved = true; std::exchange(moved, false);) {
    for (const auto& [node, load] : leads) {
      std::set<NodeId> tried{node};
      moved |= load >= 2 && shed_leadership(groups, leads, node, load - 2, tried);
    }
  }
}

}  // namespace

void rebalance(Roster& roster) {
  Loads idle;
  for (const Member& member : roster.members) {
    if (!member.leaving) idle[member.id] = 0;
  }
  if (idle.empty()) return;
  spread_copies(roster.placement, idle, std::max(1U, roster.voters));
  spread_leaders(roster.placement, idle);
}

}  // namespace muster::runtime
