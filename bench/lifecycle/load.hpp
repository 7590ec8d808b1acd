#pragma once

#include <cstddef>
#include <string>

#include "bench/lifecycle/client.hpp"

namespace muster::bench {

/// The program's help says what each of these means.
struct Workload {
  Protocol protocol = connect_disque;
  std::string name;
  std::vector<std::uint16_t> ports;
  std::size_t producers = 16;
  std::size_t consumers = 16;
  std::size_t window = 1;
  std::size_t seconds = 4;
  std::size_t bytes = 128;
  std::size_t queues = 1;
  std::size_t backlog = 0;
  std::size_t replicas = 0;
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
  std::size_t duplicates = 0;
  std::size_t corrupt = 0;

  [[nodiscard]] bool is_accounted_for() const { return acknowledged == added && corrupt == 0; }
};

/// Adds, fetches and acknowledges jobs in a closed loop, then drains the queues.
Measurement measure(const Workload& workload);

/// Only adds jobs, and returns how many seconds that took.
double fill(const Workload& workload, std::size_t jobs);

}  // namespace muster::bench
