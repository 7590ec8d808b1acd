#include "runtime/shard/cluster/membership.hpp"

#include "runtime/model/limits.hpp"
#include "runtime/shard/cluster/placement.hpp"

namespace muster::runtime {
namespace {

Reply publish(Turn& turn) {
  Roster& roster = turn.state.header.roster;
  roster.placement.resize(turn.state.shards);
  rebalance(roster);
  if (!roster.members.empty())
    roster.level = std::ranges::min(roster.members, {}, &Member::supports).supports;
  ++roster.version;
  return Done{};
}

}  // namespace

Reply apply(Turn& turn, Enrol&& enrol) {
  Roster& roster = turn.state.header.roster;
  if (roster.has_removed(enrol.node))
    return Error{ErrorCode::invalid, "that node has been removed"};
  // So no member supports less than the cluster's level, which therefore never falls.
  if (enrol.supports < roster.level)
    return Error{ErrorCode::invalid, beyond_support(roster.level, enrol.supports)};
  if (const auto known = std::ranges::find(roster.members, enrol.node, &Member::id);
      known != roster.members.end()) {
    known->contact = std::move(enrol.contact);
    known->supports = enrol.supports;
    return publish(turn);
  }
  if (roster.members.size() >= limits::members) {
    return Error{ErrorCode::too_big,
                 "a cluster has at most " + std::to_string(limits::members) + " members"};
  }
  if (roster.members.empty()) roster.voters = enrol.voters;
  // A newcomer at a member's address is that machine with a new disk. Its old self will not return.
  for (Member& member : roster.members) {
    member.leaving |= member.contact.address == enrol.contact.address;
  }
  roster.members.push_back({enrol.node, std::move(enrol.contact), false, enrol.supports});
  return publish(turn);
}

Reply apply(Turn& turn, Dismiss&& dismiss) {
  Roster& roster = turn.state.header.roster;
  if (roster.has_removed(dismiss.node)) return Done{};
  const auto member = std::ranges::find(roster.members, dismiss.node, &Member::id);
  if (member == roster.members.end()) return Error{ErrorCode::invalid, "no member has that id"};
  if (!member->leaving && std::ranges::count(roster.members, false, &Member::leaving) == 1) {
    return Error{ErrorCode::invalid, "the last member of a cluster cannot be removed"};
  }
  member->leaving = true;
  if (dismiss.released) {
    roster.members.erase(member);
    roster.removed.push_back(dismiss.node);
  }
  return publish(turn);
}

}  // namespace muster::runtime
