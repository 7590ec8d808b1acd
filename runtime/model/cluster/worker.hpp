#pragma once

// Shard 0 knows the workers that check in. That is for people, and for `drain`: no job's fate
// depends on it. These types are stored as declared here: see encoding.hpp before changing a field.

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "runtime/model/cluster/level.hpp"
#include "runtime/model/id.hpp"
#include "runtime/model/time.hpp"

namespace muster::runtime {

namespace limits {
inline constexpr std::uint64_t workers = 10'000;
inline constexpr std::size_t worker_queue_bytes = 64
                                                  << 10;  ///< Of all its queues' and topics' names.
}  // namespace limits

/// A worker is asked to check in this often. With very many, less often.
inline constexpr Millis check_in_period = std::chrono::seconds{2};

/// What a worker says of itself.
struct WorkerReport {
  std::string name;  ///< As its fetches give it, and so as its jobs' histories have it.
  std::string kind;  ///< Such as "python".
  std::string host;
  std::uint32_t pid = 0;
  std::vector<std::string> queues;
  bool match = false;               ///< The queues are globs.
  std::vector<std::string> topics;  ///< Of a consumer.
  std::uint32_t slots = 1;
  std::uint32_t running = 0;
  bool draining = false;
};

/// -> WorkerOrders
struct CheckIn {
  static constexpr FeatureLevel needs_level = 3;

  WorkerReport worker;
  /// Drawn at random at its start, since a name may come again: a container's process is always 1.
  /// Zero stands for one that follows from the name.
  std::uint64_t instance = 0;
  bool leaving = false;
  NodeId router = 0;  ///< Filled in by the router.
};

struct WorkerOrders {
  static constexpr FeatureLevel needs_level = 3;

  bool drain = false;  ///< Take no more jobs, let the running ones end, and stop.
  Millis next = check_in_period;
};

/// -> Count, of the workers of that name
struct DrainWorker {
  static constexpr FeatureLevel needs_level = 3;

  std::string name;
};

/// A query. -> WorkerPage
struct ScanWorkers {
  static constexpr FeatureLevel needs_level = 3;

  std::uint64_t cursor = 0;
};

struct WorkerInfo {
  WorkerReport worker;  ///< It is `draining` from when it is asked to.
  WallTime since;
  Millis silent{0};  ///< Since its last check-in.
  NodeId router = 0;
};

struct WorkerPage {
  static constexpr FeatureLevel needs_level = 3;

  std::uint64_t cursor = 0;
  std::vector<WorkerInfo> workers;
};

}  // namespace muster::runtime
