#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <typeindex>
#include <vector>

#include "actors/pool/options.hpp"
#include "api/client.hpp"
#include "api/tasks/journal.hpp"
#include "muster/durable_actor.hpp"

namespace muster::detail::durable {

/// The class of each queue that a node hosts. Thread-safe.
class HostedClasses {
 public:
  void add(const std::string& queue, const std::type_info& type) {
    const std::lock_guard lock{mutex_};
    by_queue_.insert_or_assign(queue, type);
  }

  void remove(const std::string& queue) {
    const std::lock_guard lock{mutex_};
    by_queue_.erase(queue);
  }

  [[nodiscard]] std::vector<std::string> queues_of(const std::type_info& type) const {
    const std::lock_guard lock{mutex_};
    std::vector<std::string> queues;
    for (const auto& [queue, hosted] : by_queue_) {
      if (hosted == type) queues.push_back(queue);
    }
    return queues;
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::type_index> by_queue_;
};

/// What one call of `Node::host` has set up, for its host and its activations.
struct Hosting {
  actors::PoolOptions pool;  ///< Its name is the queue's.
  HostOptions options;       ///< For the bounds on memory.
  ActorClass actor_class;
  std::uint64_t keeper = 0;
  std::string worker;  ///< Its name in histories, which no other host has.
  std::shared_ptr<Client> client;
  std::shared_ptr<const actors::Clock> clock;
  std::shared_ptr<TaskServices> services;  ///< They keep no handler warm.
  std::shared_ptr<const HostedClasses> neighbours;
  /// How many runs its host has in hand.
  std::shared_ptr<std::atomic<std::size_t>> in_hand = std::make_shared<std::atomic<std::size_t>>();

  [[nodiscard]] const std::string& queue() const { return pool.name; }
};

}  // namespace muster::detail::durable
