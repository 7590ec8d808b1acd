#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/client.hpp"

namespace muster::cli {

/// A cluster at one moment. All its texts are safe for a terminal.
struct Survey {
  struct Queue {
    std::string name;
    std::int64_t ready = 0, running = 0, scheduled = 0, waiting = 0, dead = 0;
    std::int64_t oldest_ms = 0;
    /// Jobs a second since the survey before, if there was one.
    std::optional<double> in, out;
    bool paused = false;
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
    std::int64_t count = 0;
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
  explicit Surveyor(const ClientOptions& options) : client_(options) {}

  /// Takes what it can get: a node without a majority still knows who is down.
  Survey survey();

 private:
  struct Counters {
    std::int64_t in, out;
  };

  void read_queues(Survey& survey);
  void read_reasons(Survey& survey, const std::vector<Answer>& queues, const char* status);
  void read_nodes(Survey& survey);
  void read_restarts(Survey& survey);

  Client client_;
  std::map<std::string, Counters> counters_;
  std::optional<std::chrono::steady_clock::time_point> counted_;
};

}  // namespace muster::cli
