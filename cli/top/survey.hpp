#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/connect.hpp"
#include "protocol/operations/census.hpp"

namespace muster::cli {

/// A cluster at one moment. All its texts are safe for a terminal.
struct Survey {
  struct Queue {
    std::string name;
    runtime::StatusCounts counts;
    runtime::Millis oldest_ready{0};
    /// Jobs a second since the survey before, if there was one.
    std::optional<double> in, out;
    bool paused = false;
    std::optional<protocol::RankedQueue> ranked;  ///< If it is among the census's busiest.
  };

  /// Jobs whose errors differ only in numbers.
  struct Reason {
    std::string queue;
    std::string status;
    std::string error;
    std::int64_t jobs = 0;
    bool at_least = false;  ///< The queue has more such jobs than were read.
  };

  struct Restarts {
    std::string path;
    std::uint64_t count = 0;
    std::string last_exit;
  };

  std::string server;
  std::chrono::steady_clock::time_point taken = std::chrono::steady_clock::now();
  std::vector<Queue> queues;
  std::vector<Reason> reasons;     ///< The commonest first.
  std::vector<Restarts> restarts;  ///< The most first.
  std::string nodes;               ///< A table.
  std::string cluster_json = "null";
  std::string problem;  ///< Why a part is missing.
};

class Surveyor {
 public:
  /// Throws if no server answers.
  explicit Surveyor(const ClientOptions& options) : client_(connect(options)) {}

  /// Takes what it can get: a node without a majority still knows who is down.
  Survey survey();

 private:
  struct Counters {
    std::uint64_t in, out;
  };

  void read_queues(Survey& survey);
  void read_reasons(Survey& survey, const std::vector<runtime::QueueInfo>& queues,
                    runtime::Status status);
  void read_performance(Survey& survey);
  void read_nodes(Survey& survey);
  void read_restarts(Survey& survey);

  client::Client client_;
  bool has_ranked_ = false;
  std::map<std::string, Counters> counters_;
  std::optional<std::chrono::steady_clock::time_point> counted_;
};

}  // namespace muster::cli
