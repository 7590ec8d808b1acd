#pragma once

// What a test asks before it moves the clock: whether jobs can still run. These calls block.

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "actors/broker.hpp"

namespace muster::actors {

struct Activity {
  std::optional<std::string> busy_queue;  ///< One with a job that runs, or could.
  bool has_ready = false;                 ///< A job waits only for a worker.
  std::uint64_t moves = 0;                ///< Grows whenever a job gets ready or starts.
};

[[nodiscard]] std::vector<std::string> queues_matching(Broker& broker, const std::string& glob);
[[nodiscard]] Activity activity_of(Broker& broker, const std::vector<std::string>& queues);
[[nodiscard]] std::set<std::string> running_jobs(Broker& broker,
                                                 const std::vector<std::string>& queues);
/// At least a millisecond, and at most `limit`.
[[nodiscard]] runtime::Millis until_next_timer(Broker& broker, runtime::Millis limit);

}  // namespace muster::actors
