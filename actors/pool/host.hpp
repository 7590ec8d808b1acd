#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "actors/pool/pool.hpp"

namespace muster::actors {

/// Runs pools under a root supervisor, in a process that has no storage node.
class PoolHost {
 public:
  /// Returns once every worker has been made, and throws `std::runtime_error` if one cannot be.
  /// `on_failure` runs, on some actor's thread, if the tree gives up later. It must not block.
  explicit PoolHost(std::vector<Pool> pools, std::function<void()> on_failure = {});
  /// Stops the pools.
  ~PoolHost();

  /// Drains all pools at once, and blocks until they have ended. Their brokers must serve until
  /// then. Any thread may call it, more than once.
  void stop();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace muster::actors
