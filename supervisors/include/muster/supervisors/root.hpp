#pragma once

#include <caf/fwd.hpp>
#include <future>
#include <memory>
#include <optional>

#include "muster/supervisors/registry.hpp"
#include "muster/supervisors/supervisor.hpp"

namespace muster::supervisors {

/// Owns a supervision tree on behalf of a plain thread. Destroy it before the actor system.
class Root {
 public:
  /// Blocks until the whole tree is ready. A failure names the child and its reason.
  static Result<Root> start(caf::actor_system& system, SupervisorSpec spec,
                            RootOptions options = {});

  Root(Root&&) noexcept = default;
  Root& operator=(Root&&) = delete;
  ~Root();

  /// Shuts the tree down and blocks until it has ended. Any thread may call it, more than once.
  Exit stop() const;
  /// Blocks until the tree has ended, by itself or on request.
  Exit wait() const;
  /// The same, but gives nothing if the tree still runs after `timeout`.
  [[nodiscard]] std::optional<Exit> wait_for(Duration timeout) const;

  [[nodiscard]] const Supervisor& supervisor() const { return supervisor_; }
  [[nodiscard]] const std::shared_ptr<Registry>& registry() const { return registry_; }

 private:
  Root(Supervisor supervisor, std::shared_ptr<Registry> registry, std::shared_future<Exit> end);

  Supervisor supervisor_;
  std::shared_ptr<Registry> registry_;
  std::shared_future<Exit> end_;
};

}  // namespace muster::supervisors
