#pragma once

#include <functional>
#include <future>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "actors/pool/presence.hpp"
#include "api/stop_signals.hpp"

namespace muster::detail {

/// The presence of each of a node's pools, hosts and consumers, by its name under `pools`.
/// Thread-safe.
class Presences {
 public:
  /// `stop_branch` is called, on a thread of its own, for a branch that is asked to drain.
  Presences(std::shared_ptr<actors::Broker> broker,
            std::function<void(const std::string&)> stop_branch)
      : broker_(std::move(broker)), stop_branch_(std::move(stop_branch)) {}

  /// The functions are as in `actors::Presence::Settings`.
  void add(const std::string& branch, runtime::WorkerReport worker,
           std::function<std::uint32_t()> count_running, std::function<void()> stop_fetching = {});

  // Before a branch stops, and after it has.
  void drain(const std::string& branch);
  void remove(const std::string& branch);

  // The same for the whole node, whose broker must serve until `remove_all` has returned.
  void drain_all();
  void remove_all();
  /// Waits for the calls of `stop_branch` that are under way.
  void await_stops();

  /// Open while no branch is left, and the last has gone by a drain.
  [[nodiscard]] const Latch& all_drained() const { return all_drained_; }

 private:
  void begin_stop(const std::string& branch);

  const std::shared_ptr<actors::Broker> broker_;
  const std::function<void(const std::string&)> stop_branch_;
  Latch all_drained_;

  std::mutex mutex_;
  bool closing_ = false;
  std::map<std::string, std::unique_ptr<actors::Presence>> by_branch_;
  std::list<std::future<void>> stops_;
};

}  // namespace muster::detail
