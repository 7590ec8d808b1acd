#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "muster/job.hpp"

namespace muster {

/// A worker that the cluster knows, as of its last check-in.
struct WorkerInfo {
  std::string name;  ///< As its jobs' histories have it.
  std::string kind;  ///< Such as "python".
  std::string host;
  std::uint32_t pid = 0;
  std::vector<std::string> queues;
  bool match = false;               ///< The queues are globs.
  std::vector<std::string> topics;  ///< Of a consumer.
  std::uint32_t slots = 0;
  std::uint32_t running = 0;
  bool draining = false;
  std::chrono::system_clock::time_point since;
  Duration silent{0};  ///< Since that check-in.
};

}  // namespace muster
