#pragma once

// Consumer groups, at their topic's home. Each partition has a seat, which says who holds it and
// since which generation. So a member's commit is refused only for a partition that has moved,
// and the others go on undisturbed while members come and go.

#include <optional>

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

Reply apply(Turn& turn, JoinGroup&& join);
Reply apply(Turn& turn, LeaveGroup&& leave);
Reply apply(Turn& turn, CommitOffset&& commit);
Reply apply(Turn& turn, SeekGroup&& seek);
Reply apply(Turn& turn, DeleteGroup&& deletion);

void delete_groups(Turn& turn, TopicRow& topic);

/// Drops the members whose leases have lapsed.
void review_members(Turn& turn, GroupRow& group);

/// After the number of partitions has changed, which it can until the first record.
void resize_groups(Turn& turn, TopicRow& topic);

/// Makes every commit from before now stale.
void fence_group(Turn& turn, TopicRow& topic, GroupRow& group);

/// What `join` would answer, unless it has something to change.
std::optional<Assignment> standing_assignment(State& state, ActiveTime now, const JoinGroup& join);

}  // namespace muster::runtime
