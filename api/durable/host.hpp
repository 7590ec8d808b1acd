#pragma once

#include <memory>

#include "api/durable/hosting.hpp"

namespace muster::supervisors {
struct ChildSpec;
}  // namespace muster::supervisors

namespace muster::detail::durable {

/// The actors of one queue on this node, as a branch of a supervision tree:
///
///   QUEUE (one_for_all)
///   ├── activations (dynamic)
///   │   └── KEY      one actor, on the threads that all of them share
///   └── host         fetches, heartbeats and reports
///
/// A polite stop drains it: running handlers get their grace period, the other messages are handed
/// back, and every actor is passivated. Copies refer to the same host.
class Host {
 public:
  /// Starts its threads. Throws `Error` if the options break a rule, or there are no threads to
  /// have.
  explicit Host(Hosting hosting);

  [[nodiscard]] const std::string& queue() const;
  /// How many of its threads have an actor to run.
  [[nodiscard]] std::uint32_t running() const;
  /// Nothing runs until a supervisor starts this.
  [[nodiscard]] supervisors::ChildSpec spec() const;

  /// Returns once it has looked at the clock. Only a clock that jumps needs it.
  void catch_up() const;
  /// After the branch has stopped for good: waits for its handlers, and ends its threads.
  void join() const;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace muster::detail::durable
