#pragma once

// All that replicas and routers say to each other, within a node or between nodes. Any message may
// be lost, repeated or late. They are sent as declared here: see encoding.hpp before changing one.

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "runtime/model/cluster/effect.hpp"
#include "runtime/model/cluster/entry.hpp"
#include "runtime/model/cluster/tenure.hpp"
#include "runtime/model/query.hpp"
#include "runtime/model/reply.hpp"
#include "runtime/replication/replica/log_store.hpp"
#include "runtime/shard/state_store.hpp"

namespace muster::runtime {

// Between the replicas of a shard.

struct RequestVote {
  Term term = 0;
  LogIndex last_index = 0;
  Term last_term = 0;
  bool pre_vote = false;
  bool disrupt_leader = false;
};

struct Vote {
  Term term = 0;
  bool pre_vote = false;
  bool granted = false;
};

struct Append {
  Term term = 0;
  LogIndex previous_index = 0;
  Term previous_term = 0;
  LogIndex commit = 0;
  std::vector<SharedEntry> entries;

  /// A keepalive names no entry. It only says that the leader is alive, so it may overtake the
  /// entries that are waiting for the link.
  [[nodiscard]] bool is_keepalive() const { return previous_index == 0 && entries.empty(); }
};

struct Appended {
  Term term = 0;
  LogIndex rejected = 0;
  LogIndex last_index = 0;
};

struct TimeoutNow {
  Term term = 0;
  LogIndex last_index = 0;
  Term last_term = 0;
};

using RaftMessage = std::variant<RequestVote, Vote, Append, Appended, TimeoutNow>;

/// How a replica sees its group.
struct ReplicaStatus {
  Term term = 0;
  bool leading = false;
  bool settled = false;  ///< No change of servers is under way.
  std::vector<Server> servers;

  bool operator==(const ReplicaStatus&) const = default;
};

/// A point of the log, and the group as it was there. It is all that Raft knows of applied state.
struct Manifest {
  LogIndex index = 0;
  Term term = 0;
  Configuration configuration;
};

/// A piece of a snapshot. The one without pairs is the last.
struct SnapshotChunk {
  Term term = 0;
  std::uint64_t transfer = 0;
  std::uint64_t number = 0;
  Manifest manifest;
  std::vector<KeyValue> pairs;
};

struct SnapshotAck {
  std::uint64_t transfer = 0;
  std::uint64_t next = 0;  ///< The number of the chunk that the receiver needs.
};

/// Asks the leader whether its group has let the sender go. See departure.hpp.
struct AskToLeave {
  static constexpr FeatureLevel needs_level = 3;

  std::uint64_t question = 0;
};

/// It has, by an entry up to `index`, which is committed.
struct Dismissal {
  static constexpr FeatureLevel needs_level = 3;

  std::uint64_t question = 0;
  Term term = 0;
  LogIndex index = 0;
};

/// A committed entry that a replica has held, with all before it. See rollback_detector.hpp.
struct Mark {
  Tenure tenure;
  LogIndex index = 0;
};

/// Asks another replica for its clocks and its mark.
struct Probe {
  static constexpr FeatureLevel needs_level = 3;

  Micros asked{0};  ///< By the sender's monotonic clock, for it to time the round trip.
  Mark seen;        ///< The furthest mark of the receiver that the sender knows of.
};

struct ProbeReply {
  static constexpr FeatureLevel needs_level = 3;

  Micros asked{0};
  Mark seen;
  Mark own;
  WallTime wall;
  std::optional<ElapsedTime> elapsed;
  Term leads_in = 0;            ///< Zero unless the sender leads.
  std::vector<Tenure> tenures;  ///< Only from a leader.
};

// From a router to a shard's leader.

/// Asks how many jobs a fetch could take. If none, and fetches are waiting, the queue's actor will
/// send a `Wake` once there are some. -> Supply
struct WatchQueue {
  std::string queue;
  std::uint32_t waiting = 0;
  Box<Offers> offers;
  bool is_glob = false;  ///< The leader itself then sends the `Wake`.
};

/// Asks for a job's outcome. If it has none yet, an `Ended` will bring it.
/// -> JobInfo, NOJOB, or Nothing
struct WatchJob {
  JobId id;
};

/// Reads a stream. If it has nothing yet, a `StreamGrew` will say when to ask again.
/// -> As for the query
struct WatchStream {
  ReadStream read;
};

/// Asks how many letters have arrived from a shard. -> Count
struct CountLetters {
  ShardId from = 0;
};

/// A query that takes no entry. If fetches are waiting and it finds nothing, a `TopicChanged` will
/// say when to ask again. -> As for the query
struct WatchTopic {
  TopicQuery query;
  bool waiting = false;
};

/// Asks whether the state that was pinned at `index` is of a backup's moment. -> Count, of its jobs
struct ConfirmPin {
  BackupId id{};
  LogIndex index = 0;
};

using Read =
    std::variant<Query, WatchQueue, WatchJob, CountLetters, WatchTopic, ConfirmPin, WatchStream>;

/// The reads are answered once the batch has been applied. If there is nothing to write, the batch
/// has no bytes of commands and repeats the number of the one before.
struct Request {
  std::uint64_t tag = 0;
  Batch batch;
  std::vector<Read> reads;
};

/// Asks the leader to say `Leading`.
struct Locate {};

/// Every shard has pinned its state for a backup, and so may go on.
struct Resume {
  BackupId id{};
};

// From a shard's leader to a router.

struct Response {
  SessionId session{};
  std::uint64_t tag = 0;
  bool expired = false;  ///< The session has been forgotten, and nothing is answered.
  bool low_on_space = false;
  std::vector<Reply> replies;  ///< To the commands, then to as many of the reads as fit.
};

struct Leading {
  Term term = 0;
};

struct NotLeading {};

struct Wake {
  std::string queue;
  std::uint64_t ready = 0;
  bool is_glob = false;
};

struct Ended {
  JobId id;
  Reply outcome;
};

// From a node's own links, about the node that they name as the sender.

/// No connection to it is left.
struct LinkDown {};
/// There is a connection to it, after one that may have lost messages.
struct LinkUp {};

/// The kinds of message that can be too large to cross a link at once. Each has its own channel.
enum class ChannelKind : std::uint8_t { entries, snapshot, requests, responses };

/// The message that the addressee waits for is not lost, but still crossing a link (pieces.hpp). A
/// leader passes this on to the routers whose requests it holds.
struct Underway {
  ChannelKind kind{};
};

using ToReplica = std::variant<RaftMessage, SnapshotChunk, SnapshotAck, Request, Locate, LinkDown,
                               Resume, Underway, AskToLeave, Dismissal, Probe, ProbeReply>;
using ToRouter = std::variant<Response, Leading, NotLeading, Wake, Ended, LinkDown, LinkUp,
                              TopicChanged, Underway, TaskOffered, StreamGrew>;

/// How much longer a node that is well may take to store and answer a message for being so large.
constexpr Micros time_to_handle(std::size_t bytes) {
  constexpr std::size_t bytes_per_microsecond = 8;
  return Micros{bytes / bytes_per_microsecond};
}

/// As an addressee: this node and all that it is in touch with.
inline constexpr NodeId every_node = 0;

struct Envelope {
  NodeId from = 0;
  NodeId to = 0;
  ShardId shard = 0;
  std::variant<ToReplica, ToRouter> body;
};

}  // namespace muster::runtime
