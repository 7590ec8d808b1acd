#pragma once

// A closed loop of producers and consumers that accounts for every job. `muster bench` runs it on
// Muster, and the driver in bench/ on the peers too.

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "cli/load/client.hpp"

namespace muster::load {

/// Who a connection is for.
struct Member {
  std::size_t index = 0;  ///< Among the producers, or among the consumers.
  std::string queue;
  std::string name;  ///< Unique among the server's clients.
};

struct Workload {
  std::function<std::unique_ptr<Client>(const Member&)> connect;
  std::string name;  ///< The prefix of the queues' names.
  std::size_t producers = 16;
  std::size_t consumers = 16;
  std::size_t window = 1;  ///< Adds in flight for each producer, and jobs for each fetch.
  std::size_t seconds = 4;
  std::size_t bytes = 128;
  std::size_t queues = 1;
  /// The most jobs that are sent and not yet acknowledged; by default two windows for each member.
  std::size_t backlog = 0;
  /// The queues hold jobs of an earlier `fill`, so they are not drained at the end.
  bool standing = false;
};

struct Measurement {
  // Of the life cycles that ended in the measured time.
  double jobs_per_second = 0;
  double p50_ms = 0;
  double p99_ms = 0;
  double driver_cores = 0;

  // Of the whole run, with its warm-up and its draining.
  std::size_t added = 0;
  std::size_t acknowledged = 0;
  std::size_t lost = 0;  ///< Unknown, and so zero, where jobs are standing.
  std::size_t duplicates = 0;
  std::size_t corrupt = 0;

  [[nodiscard]] bool is_accounted_for() const { return lost == 0 && corrupt == 0; }
};

/// Adds, fetches and acknowledges jobs, then drains the queues. Throws what a client throws.
Measurement measure(const Workload& workload);

/// Only adds jobs, and returns how many seconds that took.
double fill(const Workload& workload, std::size_t jobs);

/// As one line.
std::string to_json(const Measurement& result);

}  // namespace muster::load
