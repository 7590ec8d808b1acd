#pragma once

// The seam between the plain code of core/ and the actors that run it.

#include <functional>
#include <memory>
#include <optional>

#include "muster/supervisors/registry.hpp"
#include "supervisors/core/listing.hpp"
#include "supervisors/policy/restart_window.hpp"

namespace muster::supervisors {

class Supervision;

/// What the supervisors of one tree share. A branch may have another `system`.
struct Environment {
  caf::actor_system& system;
  std::shared_ptr<Registry> registry;
  EventHandler on_event;
  std::function<double()> random;
};

/// How a supervisor reports to whoever started it. Both are called on the supervisor's thread.
struct Parent {
  std::function<void()> ready;
  /// Called once, after the last child is gone. The failure is set if it never became ready.
  std::function<void(const Exit&, const std::optional<Failure>&)> ended;
};

/// Runs tasks on one supervisor's thread, in order. Those that come after its end are dropped.
class Mailbox {
 public:
  using Task = std::function<void(Supervision&)>;

  virtual ~Mailbox() = default;
  /// Any thread may call it. A task that is delayed `forever` is dropped.
  virtual void post(Task task, Duration delay = Duration::zero()) = 0;
  [[nodiscard]] virtual TimePoint now() const = 0;
};

/// Spawns a supervisor, and shows it in `listing` before any of its children starts.
Supervisor launch(std::shared_ptr<const Environment> environment, SupervisorSpec spec,
                  const Listing& listing, Parent parent);

}  // namespace muster::supervisors
