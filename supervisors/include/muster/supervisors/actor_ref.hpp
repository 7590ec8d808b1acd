#pragma once

#include <caf/fwd.hpp>
#include <cstdint>
#include <functional>
#include <memory>

#include "muster/supervisors/exit.hpp"

namespace muster::supervisors {

/// A strong `caf::actor` that can be held and passed on without including CAF's heavy headers.
class ActorRef {
 public:
  ActorRef() = default;
  ActorRef(const caf::actor& actor);

  /// The handle, which is null if this is empty. The caller includes <caf/actor.hpp>.
  [[nodiscard]] caf::actor get() const;
  /// CAF's id of the actor, or 0 if this is empty.
  [[nodiscard]] std::uint64_t id() const;
  [[nodiscard]] bool has_exited() const;

  /// Sends an exit message with `shutdown_reason()`, which the actor may trap in order to drain.
  void ask_to_stop() const;
  /// Sends the exit message that cannot be trapped. It is read between handlers, like any other.
  void kill() const;
  /// Calls `observer` on the actor's thread when it exits, or at once if it already has.
  void on_exit(std::function<void(const Exit&)> observer) const;

  explicit operator bool() const { return actor_ != nullptr; }
  bool operator==(const ActorRef& other) const { return id() == other.id(); }

 private:
  std::shared_ptr<const caf::actor> actor_;
};

}  // namespace muster::supervisors
