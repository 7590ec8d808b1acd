#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/model/error.hpp"

namespace muster::runtime {

/// Drawn at random when a data folder is made, so a node that lost its disk is a new node. Never 0.
using NodeId = std::uint64_t;
using ShardId = std::uint16_t;
/// A job's number on its shard, from 1.
using JobNumber = std::uint64_t;

/// Names one lease. On a shard, each lease has a greater fence than all before it.
enum class Fence : std::uint64_t {};

/// Written in Disque's shape: `D-<origin>-<shard, number and nonce>-<tail>`, 40 bytes.
struct JobId {
  std::uint32_t origin = 0;  ///< The start of the id of the node that took the job.
  ShardId shard = 0;
  JobNumber number = 0;
  std::uint64_t nonce = 0;  ///< Keeps an id from another cluster from naming a job of this one.
  std::uint16_t tail = 0;   ///< The TTL in minutes; odd unless the job runs at most once.

  auto operator<=>(const JobId&) const = default;
};

/// A job as a client names it: by a token, `<id>:<fence>`, or by a bare id.
struct JobRef {
  JobId id;
  std::optional<Fence> fence;

  bool operator==(const JobRef&) const = default;
};

std::string to_string(const JobId& id);
std::string to_string(const JobRef& ref);

/// As much of an id as fits in a UUID. It names the same job.
JobId abbreviated(const JobId& id);
/// Of version 4, in lower case. SQS's clients know a message by it.
std::string to_uuid(const JobId& id);

/// Refuses with BADID. Text that has an id's shape, but that Muster cannot have written, gives an
/// id that no job has. A UUID gives an abbreviated id.
Result<JobId> parse_job_id(std::string_view text);
Result<JobRef> parse_job_ref(std::string_view text);

/// A node's id as people and Disque's clients see it: 40 hex digits, of which it is the first 16.
std::string node_name(NodeId node);

/// Its first 8 digits, as in a job's id and in the paths of a cluster's tree.
inline std::string short_node_name(NodeId node) { return node_name(node).substr(0, 8); }

/// FNV-1a. Stored data depends on it: it can never change.
std::uint64_t stable_hash(std::string_view text);

/// The shard that holds a part of a queue. Part 0 is its home, and all of it unless it is wide.
/// Stored data depends on this function: it can never change.
ShardId shard_of_queue(std::string_view queue, ShardId shards, ShardId part = 0);

/// The part of a wide queue that holds the jobs of a key. It can never change either.
ShardId part_of_key(std::string_view key, ShardId width);

}  // namespace muster::runtime
