#pragma once

// What applying an entry tells the world. Effects are hints: a change of leader may lose or repeat
// them, so nothing that must happen depends on one.

#include <cstdint>
#include <string>
#include <variant>

#include "runtime/model/job.hpp"
#include "runtime/model/topic.hpp"

namespace muster::runtime {

/// A queue may have jobs to fetch that it did not have before.
struct JobsReady {
  std::string queue;
  std::uint64_t ready = 0;
};

/// A job has finished, or has been removed.
struct JobEnded {
  JobId id;
};

/// An attempt ended without success.
struct AttemptFailed {
  JobId id;
  std::string queue;
  std::uint32_t attempt = 0;
  Status status{};
  std::string error;
};

/// A partition has gained records. If `partition` is unset, one of the topic's groups has a new
/// generation instead.
struct TopicChanged {
  std::string topic;
  std::optional<PartitionId> partition;
};

/// A task is ready, and reserved for the worker that keeps its handler; or messages are, for the
/// host of their actors.
struct TaskOffered {
  static constexpr FeatureLevel needs_level = 3;

  std::string queue;
  std::uint64_t keeper = 0;
  NodeId router = 0;
  Millis within{0};
};

/// One of a job's streams has gained items.
struct StreamGrew {
  static constexpr FeatureLevel needs_level = 3;

  JobId id;
};

using Effect =
    std::variant<JobsReady, JobEnded, AttemptFailed, TopicChanged, TaskOffered, StreamGrew>;

}  // namespace muster::runtime
