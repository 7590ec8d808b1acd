#include "runtime/shard/topics/groups.hpp"

#include <algorithm>
#include <map>

#include "runtime/model/text.hpp"
#include "runtime/shard/topics/topics.hpp"

namespace muster::runtime {
namespace {

const GroupRow* find_group(State& state, const std::string& topic, const std::string& name) {
  const TopicRow* row = state.topics.find(topic);
  if (row == nullptr) return nullptr;
  const auto named = std::ranges::find(row->groups, name, &NamedGroup::name);
  return named != row->groups.end() ? &state.topics.groups.at(named->number) : nullptr;
}

GroupRow* edit_group(Turn& turn, const std::string& topic, const std::string& name) {
  const GroupRow* group = find_group(turn.state, topic, name);
  return group != nullptr ? turn.state.topics.groups.edit(group->number) : nullptr;
}

Generation next_generation(Turn& turn, TopicRow& topic, GroupRow& group) {
  turn.effects.emplace_back(TopicChanged{topic.shared.topic, std::nullopt});
  return group.generation = ++topic.last_generation;
}

void lay_seats(const TopicRow& topic, GroupRow& group) {
  group.seats.resize(topic.shared.settings.width());
  PartitionId id = 0;
  for (Seat& seat : group.seats) seat.partition = id++;
}

Result<GroupRow*> open_group(Turn& turn, const std::string& topic_name, const std::string& name) {
  if (GroupRow* known = edit_group(turn, topic_name, name)) return known;
  TopicRow& topic = open_topic(turn, topic_name);
  if (topic.groups.size() >= limits::groups) {
    return Error{ErrorCode::too_big, "topic '" + printable(topic_name) + "' already has " +
                                         std::to_string(limits::groups) + " groups"};
  }
  const std::uint64_t number = turn.next_number();
  topic.groups.push_back({name, number});
  GroupRow& group =
      turn.state.topics.groups.insert(number, {.number = number, .topic = topic.number});
  lay_seats(topic, group);
  return &group;
}

/// Deals out the seats that nobody holds, and then moves as few as leave no member with two more
/// than another.
void rebalance(Turn& turn, GroupRow& group) {
  const Generation generation =
      next_generation(turn, turn.state.topics.rows.edit_at(group.topic), group);
  const auto give = [generation](Seat& seat, std::string_view holder) {
    seat.holder = holder;
    seat.since = generation;
  };
  std::map<std::string_view, std::vector<Seat*>> held;
  for (const GroupMember& member : group.members) held[member.name];
  std::vector<Seat*> vacant;
  for (Seat& seat : group.seats) {
    const auto holder = held.find(seat.holder);
    (holder != held.end() ? holder->second : vacant).push_back(&seat);
  }
  if (held.empty()) {
    for (Seat* seat : vacant) give(*seat, {});
    return;
  }
  const auto load = [](const auto& member) { return member.second.size(); };
  const auto give_to_lightest = [&](Seat* seat) {
    const auto lightest = std::ranges::min_element(held, {}, load);
    give(*seat, lightest->first);
    lightest->second.push_back(seat);
  };
  for (Seat* seat : vacant) give_to_lightest(seat);
  for (;;) {
    std::vector<Seat*>& most = std::ranges::max_element(held, {}, load)->second;
    if (most.size() <= load(*std::ranges::min_element(held, {}, load)) + 1) return;
    give_to_lightest(most.back());
    most.pop_back();
  }
}

void plan_review(Turn& turn, GroupRow& group) {
  Index& timers = turn.state.timers;
  if (group.review_at) timers.erase(timer_key(Timer::member, *group.review_at, group.number));
  group.review_at.reset();
  if (group.members.empty()) return;
  group.review_at = std::ranges::min_element(group.members, {}, &GroupMember::deadline)->deadline;
  timers.insert(timer_key(Timer::member, *group.review_at, group.number));
}

void renew_member(Turn& turn, GroupRow& group, GroupMember& member) {
  member.deadline = turn.now.active + member.lease + lease_slack(member.lease);
  plan_review(turn, group);
}

template <class Predicate>
void drop_members(Turn& turn, GroupRow& group, const Predicate& goes) {
  if (std::erase_if(group.members, goes) > 0) rebalance(turn, group);
  plan_review(turn, group);
}

Assignment assignment_of(const GroupRow& group, const GroupMember& member) {
  Assignment assignment{group.generation, member.lease};
  for (const Seat& seat : group.seats) {
    if (seat.holder == member.name) assignment.seats.push_back(seat);
  }
  return assignment;
}

std::optional<Error> check_seat(const GroupRow* group, const CommitOffset& commit) {
  const auto stale = [&](const std::string& why) {
    return Error{ErrorCode::stale, "'" + printable(commit.member) + "' cannot commit partition " +
                                       std::to_string(commit.partition) + " in generation " +
                                       std::to_string(commit.generation) + ": " + why};
  };
  if (group == nullptr) return stale("there is no such group");
  if (commit.partition >= group->seats.size()) {
    return no_partition_error(commit.topic, commit.partition,
                              static_cast<PartitionId>(group->seats.size()));
  }
  const Seat& seat = group->seats[commit.partition];
  if (seat.holder.empty()) return stale("nobody holds it");
  if (seat.holder != commit.member) return stale("'" + printable(seat.holder) + "' holds it");
  if (commit.generation > group->generation) return stale("the group has not come that far");
  if (commit.generation >= seat.since) return std::nullopt;
  return stale("it moved, or the group sought, in generation " + std::to_string(seat.since));
}

}  // namespace

Reply apply(Turn& turn, JoinGroup&& join) {
  auto opened = open_group(turn, join.topic, join.group);
  if (!opened) return opened.error();
  GroupRow& group = **opened;
  auto member = std::ranges::find(group.members, join.member, &GroupMember::name);
  if (member == group.members.end()) {
    if (group.members.size() >= limits::group_members) {
      return Error{ErrorCode::too_big, "group '" + printable(join.group) + "' already has " +
                                           std::to_string(limits::group_members) + " members"};
    }
    member = group.members.insert(member, {std::move(join.member), defaults::member_lease});
    rebalance(turn, group);
  }
  member->lease = join.lease.value_or(member->lease);
  renew_member(turn, group, *member);
  return TopicReply{assignment_of(group, *member)};
}

Reply apply(Turn& turn, LeaveGroup&& leave) {
  if (GroupRow* group = edit_group(turn, leave.topic, leave.group)) {
    drop_members(turn, *group,
                 [&](const GroupMember& member) { return member.name == leave.member; });
  }
  return Done{};
}

Reply apply(Turn& turn, CommitOffset&& commit) {
  GroupRow* group = edit_group(turn, commit.topic, commit.group);
  if (auto refusal = check_seat(group, commit)) return *refusal;
  Seat& seat = group->seats[commit.partition];
  switch (commit.why) {
    case CommitOffset::Why::done: seat.committed = commit.next; break;
    case CommitOffset::Why::started: seat.committed = seat.committed.value_or(commit.next); break;
    case CommitOffset::Why::missed:
      if (seat.committed >= commit.next) break;
      seat.committed = commit.next;
      seat.missed += commit.missed;
      break;
  }
  renew_member(turn, *group, *std::ranges::find(group->members, seat.holder, &GroupMember::name));
  return Done{};
}

Reply apply(Turn& turn, SeekGroup&& seek) {
  const TopicRow* known = turn.state.topics.find(seek.topic);
  const PartitionId partitions = known != nullptr ? known->shared.settings.width() : PartitionId{1};
  for (const Position& position : seek.positions) {
    if (position.partition >= partitions)
      return no_partition_error(seek.topic, position.partition, partitions);
  }
  auto opened = open_group(turn, seek.topic, seek.group);
  if (!opened) return opened.error();
  GroupRow& group = **opened;
  for (const Position& position : seek.positions)
    group.seats[position.partition].committed = position.next;
  fence_group(turn, open_topic(turn, seek.topic), group);
  return Done{};
}

Reply apply(Turn& turn, DeleteGroup&& deletion) {
  GroupRow* group = edit_group(turn, deletion.topic, deletion.group);
  if (group == nullptr) return Count{0};
  drop_members(turn, *group, [](const GroupMember& /*member*/) { return true; });
  const std::uint64_t number = group->number;
  std::erase_if(open_topic(turn, deletion.topic).groups,
                [number](const NamedGroup& named) { return named.number == number; });
  turn.state.topics.groups.erase(number);
  return Count{1};
}

void delete_groups(Turn& turn, TopicRow& topic) {
  for (const NamedGroup& named : std::exchange(topic.groups, {})) {
    GroupRow& group = turn.state.topics.groups.edit_at(named.number);
    group.members.clear();
    plan_review(turn, group);
    turn.state.topics.groups.erase(named.number);
  }
  turn.effects.emplace_back(TopicChanged{topic.shared.topic, std::nullopt});
}

void review_members(Turn& turn, GroupRow& group) {
  drop_members(turn, group,
               [&](const GroupMember& member) { return member.deadline <= turn.now.active; });
}

void resize_groups(Turn& turn, TopicRow& topic) {
  for (const NamedGroup& named : topic.groups) {
    GroupRow& group = turn.state.topics.groups.edit_at(named.number);
    lay_seats(topic, group);
    rebalance(turn, group);
  }
}

void fence_group(Turn& turn, TopicRow& topic, GroupRow& group) {
  const Generation generation = next_generation(turn, topic, group);
  for (Seat& seat : group.seats) seat.since = generation;
}

std::optional<Assignment> standing_assignment(State& state, ActiveTime now, const JoinGroup& join) {
  const GroupRow* group = find_group(state, join.topic, join.group);
  if (group == nullptr) return std::nullopt;
  const auto member = std::ranges::find(group->members, join.member, &GroupMember::name);
  if (member == group->members.end() || join.lease.value_or(member->lease) != member->lease ||
      member->deadline <= now + member->lease) {
    return std::nullopt;
  }
  return assignment_of(*group, *member);
}

}  // namespace muster::runtime
