#pragma once

// The rows of topics. They are stored as declared here: see encoding.hpp before changing a field.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/model/topic.hpp"

namespace muster::runtime {

struct NamedGroup {
  std::string name;
  std::uint64_t number = 0;
};

/// A topic, at its home or on a shard that has some of its partitions.
struct TopicRow {
  std::uint64_t number = 0;
  /// Its version is zero while a record has come before the home's first copy.
  TopicCopy shared;
  std::vector<std::uint64_t> partitions;  ///< By id: their rows, or zero for another shard's.
  // Only at its home.
  std::vector<NamedGroup> groups;
  Generation last_generation = 0;  ///< Shared by its groups, so that a name can be used again.
  std::uint64_t turn = 0;          ///< Spreads the records that shards send without a key.

  /// It was deleted, and has not been used since. The row stays, to turn away what is late.
  [[nodiscard]] bool is_gone() const {
    return shared.deletions && !shared.fixed && shared.settings == TopicSettings{} &&
           shared.subscriptions.empty() && !shared.declared && groups.empty();
  }
};

/// How far one subscription has come in one partition.
struct Feed {
  std::string queue;
  std::uint64_t subscription = 0;
  Offset next = 0;
  std::uint64_t letter = 0;  ///< The last that it has posted to the queue's shard.
};

struct PartitionRow {
  std::uint64_t number = 0;
  std::uint64_t topic = 0;
  PartitionId id = 0;
  Offset earliest = 0;
  Offset end = 0;
  std::uint64_t bytes = 0;  ///< Of the packed records from `earliest` on.
  Millis last_wall{0};
  /// The newest records, packed, until they are enough for a segment.
  std::string tail;
  Offset tail_first = 0;
  std::vector<Feed> feeds;
  std::uint64_t feed_turn = 0;
  std::optional<ElapsedTime> trim_at;
  std::optional<ElapsedTime> feed_at;
  Millis dropped_wall{0};    ///< Of the record before `earliest`.
  Since<3, bool> discarded;  ///< Its topic has been deleted, and it goes with its last record.
};

struct GroupMember {
  std::string name;
  Millis lease{0};
  ActiveTime deadline;
};

struct GroupRow {
  std::uint64_t number = 0;
  std::uint64_t topic = 0;
  Generation generation = 0;
  std::vector<GroupMember> members;     ///< In the order of joining.
  std::vector<Seat> seats;              ///< By partition.
  std::optional<ActiveTime> review_at;  ///< The earliest of the members' deadlines.
};

}  // namespace muster::runtime
