#pragma once

#include <chrono>
#include <cstdint>
#include <muster/node.hpp>
#include <string>

namespace archive {

/// Crashes a queue's workers in turn, as `muster restart` would.
class Chaos {
 public:
  /// Each crash may cost a job an attempt, so there must be fewer than a job has.
  static constexpr std::uint32_t max_crashes = 20;

  Chaos(muster::Node& node, std::string queue) : node_(node), queue_(std::move(queue)) {}

  /// Crashes the next worker if it is time to, and waits for its supervisor to replace it.
  void strike();

  /// As the supervisors count them.
  [[nodiscard]] std::uint64_t restarts() const;

 private:
  [[nodiscard]] std::vector<muster::TreeEntry> workers() const;

  muster::Node& node_;
  std::string queue_;
  std::uint32_t crashes_ = 0;
  std::chrono::steady_clock::time_point next_;
};

}  // namespace archive
