#pragma once

// A topic is a retained log, in partitions that each keep their own order. Its home shard holds
// its settings and its consumer groups, and its partitions are dealt out over the shards from
// there. These types are stored as declared here: see encoding.hpp before changing a field.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "runtime/model/box.hpp"
#include "runtime/model/cluster/level.hpp"
#include "runtime/model/error.hpp"
#include "runtime/model/id.hpp"
#include "runtime/model/sqs/declaration.hpp"
#include "runtime/model/sqs/message.hpp"
#include "runtime/model/time.hpp"

namespace muster::runtime {

using PartitionId = std::uint16_t;
/// A record's place in its partition: from 0, without gaps.
using Offset = std::uint64_t;
/// Grows whenever a group's partitions move, or the group seeks. Never 0.
using Generation = std::uint64_t;

namespace limits {
inline constexpr PartitionId partitions = 256;
inline constexpr std::size_t subscriptions = 1'000;  ///< Of a topic, as are its groups.
/// For the filters and notes of a topic's subscriptions, which each change of it copies.
inline constexpr std::size_t subscription_bytes = 1 << 20;
inline constexpr std::size_t groups = 1'000;
inline constexpr std::size_t group_members = 1'000;
inline constexpr std::size_t records_per_batch = 100'000;
// A read stops at whichever it reaches first, and always has room for one record.
inline constexpr std::uint32_t records_per_reply = 10'000;
inline constexpr std::uint32_t record_reply_bytes = 4 << 20;
}  // namespace limits

namespace defaults {
inline constexpr Millis topic_retention = std::chrono::hours{24 * 7};
inline constexpr Millis member_lease = std::chrono::seconds{30};
inline constexpr std::uint32_t records_per_read = 100;
}  // namespace defaults

/// Whatever is unset has its default, or in `ConfigureTopic` stays as it is.
struct TopicSettings {
  std::optional<PartitionId> partitions;
  std::optional<Millis> retention;               ///< Zero means for ever.
  std::optional<std::uint64_t> retention_bytes;  ///< Of each partition. Zero means no limit.
  std::optional<Millis> dedup_window;

  [[nodiscard]] PartitionId width() const { return partitions.value_or(1); }
  bool operator==(const TopicSettings&) const = default;
};

/// Where reading starts.
struct Start {
  enum class At : std::uint8_t { offset, earliest, latest, time };
  At at{};
  Offset offset = 0;
  WallTime time;  ///< The first record that is no older.
};

// Commands.

/// -> RecordAdded, with the place of the earlier record if `dedup` finds one; from a shard, Nothing
/// if the topic has been deleted since the record was given its partition
struct AddRecord {
  std::string topic;
  std::string body;
  std::string key;                       ///< Records of one key share a partition. Empty is none.
  std::string dedup;                     ///< One record in its partition within the topic's window.
  std::vector<std::string> more_bodies;  ///< Further records of the key, at the next offsets.
  bool is_event = false;                 ///< It tells of a job's life cycle.
  // Filled in by the router, or by the topic's home.
  PartitionId partition = 0;
  PartitionId partitions = 0;
  Box<Message> message;               ///< Of the first body. Only subscriptions hand it on.
  Since<3, std::uint64_t> deletions;  ///< Filled in with its partition: see `Deletions`.
};

/// Fixes a topic's partitions, ahead of its first record. Only routers send it. -> TopicCopy
struct OpenTopic {
  std::string topic;
};

/// -> Done; from the home, the TopicCopy for the topic's other shards
struct ConfigureTopic {
  std::string topic;
  TopicSettings change;
};

/// Makes a job of each record that its filter takes. Sending it again is harmless. -> As for
/// ConfigureTopic
struct Subscribe {
  std::string topic;
  std::string queue;
  bool from_earliest = false;
  Box<Delivery> delivery;        ///< It replaces that of a subscription that exists.
  Since<3, std::string> filter;  ///< Likewise; an empty one is none. See filter.hpp.
};

/// -> As for ConfigureTopic
struct Unsubscribe {
  std::string topic;
  std::string queue;
};

struct Subscription {
  std::string queue;
  std::uint64_t number = 0;  ///< Tells it from an earlier one of the same queue.
  bool from_earliest = false;
  Box<Delivery> delivery;
  Since<3, std::string> filter;
};

/// -> As for ConfigureTopic; CONFLICT if `create` finds other notes; Nothing if the others find no
/// declaration
struct DeclareTopic {
  /// `remove` ends the subscriptions that have a `Delivery`, and leaves the rest of the topic.
  enum class Action : std::uint8_t { create, amend, remove };
  std::string topic;
  Action action{};
  Relabel notes;
  Relabel tags;
};

/// Removes its records, groups, subscriptions and settings. -> Count; from the home, the TopicCopy
/// for the topic's other shards, if there was a topic
struct DropTopic {
  static constexpr FeatureLevel needs_level = 3;

  std::string topic;
};

/// A topic that is used again after its deletion is a new one, with partitions of its own. The
/// count tells a record or a copy that was meant for the old one.
struct Deletions {
  std::uint64_t count = 0;
  PartitionId partitions = 1;  ///< The most that it has had. Their shards must hear of a deletion.
};

/// What the home tells a topic's other shards whenever it changes. As a command: -> Done
struct TopicCopy {
  std::string topic;
  std::uint64_t version = 0;  ///< Copies may overtake each other: a shard keeps the greatest.
  TopicSettings settings;
  bool fixed = false;  ///< Its partitions exist, and their number is final.
  std::vector<Subscription> subscriptions;
  Box<TopicDeclaration> declared;
  Since<3, Deletions> deletions;

  /// How many shards get it, from the home on.
  [[nodiscard]] ShardId reach(ShardId shards) const {
    return std::min(std::max(fixed ? settings.width() : PartitionId{1}, deletions->partitions),
                    shards);
  }
};

/// Joins a group, or renews the member's lease. -> Assignment
struct JoinGroup {
  std::string topic;
  std::string group;
  std::string member;
  std::optional<Millis> lease;  ///< Unset, a member keeps the one that it has.
};

/// Gives up a member's partitions without waiting for its lease. -> Done
struct LeaveGroup {
  std::string topic;
  std::string group;
  std::string member;
};

/// -> Done; STALE if the partition has moved, or there was a seek, since that generation
struct CommitOffset {
  enum class Why : std::uint8_t {
    done,     ///< The member says so.
    started,  ///< The group's first read began here. It changes no offset that is committed.
    missed,   ///< Retention took the records before it, and the member is being told.
  };
  std::string topic;
  std::string group;
  std::string member;
  Generation generation = 0;
  PartitionId partition = 0;
  Offset next = 0;
  Why why{};
  std::uint64_t missed = 0;
};

struct Position {
  PartitionId partition = 0;
  Offset next = 0;
};

/// -> Done; OUTOFRANGE for an offset that the partition does not have
struct SeekGroup {
  std::string topic;
  std::string group;
  Start to;
  std::optional<PartitionId> partition;  ///< Unset means all.
  std::vector<Position> positions;       ///< Filled in by the router.
};

/// -> Count, of the groups that are gone
struct DeleteGroup {
  std::string topic;
  std::string group;
};

using TopicCommand =
    std::variant<AddRecord, OpenTopic, ConfigureTopic, Subscribe, Unsubscribe, TopicCopy, JoinGroup,
                 LeaveGroup, CommitOffset, SeekGroup, DeleteGroup, DeclareTopic, DropTopic>;
using TopicLetter = std::variant<AddRecord, TopicCopy>;

// Queries.

/// -> TopicInfo, or Nothing
struct ShowTopic {
  std::string topic;
  bool with_groups = true;
};

/// A page may be empty before the scan has ended. -> TopicPage
struct ScanTopics {
  std::uint64_t cursor = 0;
  std::uint32_t count = 100;
  bool only_declared = false;
};

struct PartitionStart {
  PartitionId partition = 0;
  Start start;
};

/// Reads partitions of one shard, each as far as those before it leave room. Only routers send it.
/// -> Records, with a run for each
struct ReadPartitions {
  std::string topic;
  std::vector<PartitionStart> starts;
  std::uint32_t count = 0;
  std::uint32_t bytes = limits::record_reply_bytes;
};

/// Only routers send it. -> Assignment; Nothing if it is time to send the command
struct CheckMember {
  JoinGroup join;
};

using TopicQuery = std::variant<ShowTopic, ScanTopics, ReadPartitions, CheckMember>;

// Reads that may wait. In each, an unset `wait` means for ever, and zero not at all.

/// -> Records; OUTOFRANGE
struct ReadRecords {
  std::string topic;
  PartitionId partition = 0;
  Start start;
  std::uint32_t count = defaults::records_per_read;
  std::optional<Millis> wait = Millis{0};
};

/// How far a member has read, which may be ahead of what it has committed. The member keeps it, so
/// that it is lost together with the records that were never dealt with.
struct Progress {
  Generation generation = 0;
  std::vector<Position> positions;
};

/// Joins a group if need be, and reads the partitions that the member holds.
/// -> Records; OUTOFRANGE, once, for records that the group has missed
struct PollGroup {
  JoinGroup join;
  Progress progress;  ///< From the last reply. Without it, reading starts at what is committed.
  std::uint32_t count = defaults::records_per_read;
  std::optional<Millis> wait = Millis{0};
};

using TopicFetch = std::variant<ReadRecords, PollGroup>;

// Replies.

struct RecordAdded {
  PartitionId partition = 0;
  Offset offset = 0;
  bool existed = false;
};

/// Consecutive records of one partition.
struct RecordRun {
  PartitionId partition = 0;
  Offset earliest = 0;  ///< The partition has the records from here
  Offset end = 0;       ///< up to, but without, this one.
  Offset first = 0;
  std::uint32_t count = 0;
  std::string packed;  ///< At least `count` records: see packed_records.hpp.
};

struct Records {
  std::vector<RecordRun> runs;
  Progress progress;  ///< Of a poll.
};

/// A group's state for one partition: who holds it, and how far it is committed.
struct Seat {
  PartitionId partition = 0;
  std::string holder;    ///< Empty while the group has no members.
  Generation since = 0;  ///< Commits from before this are stale.
  std::optional<Offset> committed;
  std::uint64_t missed = 0;  ///< Records that retention took before the group had read them.
};

struct Assignment {
  Generation generation = 0;
  Millis lease{0};
  std::vector<Seat> seats;  ///< Those of the member.
};

struct PartitionInfo {
  PartitionId partition = 0;
  Offset earliest = 0;
  Offset end = 0;
  std::uint64_t bytes = 0;
};

struct SubscriptionInfo {
  std::string queue;
  std::uint64_t lag = 0;  ///< Records that have yet to be sent on as jobs.
  Box<Delivery> delivery;
  Since<3, std::string> filter;
};

struct GroupInfo {
  std::string name;
  Generation generation = 0;
  std::vector<std::string> members;
  std::vector<Seat> seats;
};

struct TopicInfo {
  std::string name;
  TopicSettings settings;
  bool fixed = false;
  std::vector<PartitionInfo> partitions;
  std::vector<SubscriptionInfo> subscriptions;
  std::vector<GroupInfo> groups;
  Box<TopicDeclaration> declared;
};

struct TopicPage {
  std::uint64_t cursor = 0;
  std::vector<std::string> topics;
};

using TopicReply = std::variant<RecordAdded, Records, Assignment, TopicCopy, TopicInfo, TopicPage>;

/// The topic's reply of that type within a `Reply`, or null.
template <class T, class AnyReply>
auto* topic_reply(AnyReply& reply) {
  return std::get_if<T>(std::get_if<TopicReply>(&reply));
}

/// The shard that holds a partition. Partition 0 is at the topic's home.
inline ShardId shard_of_partition(std::string_view topic, ShardId shards,
                                  PartitionId partition = 0) {
  return shard_of_queue(topic, shards, partition);
}

/// Fills in a record's partition. One with neither key nor `dedup` goes by `turn`.
void place_record(AddRecord& record, PartitionId partitions, std::uint64_t turn);

/// How much longer a member's lease is made than it has asked for. A poll renews the lease only
/// once this extra is used up, so most polls write nothing.
Millis lease_slack(Millis lease);

/// The records that the partition has and the group has not committed.
std::uint64_t lag_of(const Seat& seat, const PartitionInfo& partition);
/// Those that retention has taken from the group, whether or not it has been told yet.
std::uint64_t missed_by(const Seat& seat, const PartitionInfo& partition);

/// Sets the setting of that name, such as "retention-bytes", from text. Names ignore case.
[[nodiscard]] std::optional<Error> parse_setting(TopicSettings& settings, std::string_view name,
                                                 std::string_view value);
/// Every setting by name, with defaults filled in, as text that `parse_setting` reads.
std::vector<std::pair<std::string_view, std::string>> describe_topic(const TopicSettings& settings);

/// The rule that is broken whatever the state.
[[nodiscard]] std::optional<Error> check_topic(const TopicCommand& command);
[[nodiscard]] std::optional<Error> check_topic_fetch(const TopicFetch& fetch);
[[nodiscard]] std::optional<Error> check_record(const AddRecord& record);

Error no_partition_error(std::string_view topic, PartitionId partition, PartitionId partitions);

const std::string& topic_of(const TopicCommand& command);
const std::string& topic_of_fetch(const TopicFetch& fetch);

}  // namespace muster::runtime
