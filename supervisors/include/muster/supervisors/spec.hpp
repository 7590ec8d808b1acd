#pragma once

// A supervision tree is written as a list:
//
//   rest_for_one({worker("log", start_log, {.ready_within = 10s}),
//                 supervisor("sessions", dynamic(worker("session", start_session)))},
//                {.intensity = 10, .period = 5s})

#include <caf/fwd.hpp>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "muster/supervisors/actor_ref.hpp"
#include "muster/supervisors/settings.hpp"
#include "muster/supervisors/tree.hpp"

namespace muster::supervisors {

class Registry;
struct SupervisorSpec;

/// What a start function is given. Copy it into the actor to report readiness from there.
struct ChildContext {
  caf::actor_system& system;
  std::string path;
  /// What a dynamic child was added with; empty for any other.
  std::string argument;
  std::shared_ptr<Registry> registry;
  /// A child with `ready_within` calls one of these two, from any thread. To exit before it is
  /// ready is to fail too. Later calls, and those of any other child, do nothing.
  std::function<void()> ready;
  std::function<void(std::string reason)> fail;
};

struct Ignore {};
/// Returned by a start function that has nothing to run. The child is left stopped.
inline constexpr Ignore ignore;

/// What a start function returns: a `caf::actor`, a `caf::error` or `ignore`.
struct Started {
  Started(const caf::actor& spawned);
  Started(const caf::error& reason);
  Started(Ignore) {}

  ActorRef actor;
  std::optional<std::string> error;
};

/// Runs on the supervisor's thread, so slow work belongs in the child. A throw is an error.
using StartFunction = std::function<Started(const ChildContext&)>;
/// Gives a nested supervisor its spec, each time that it starts. A throw is an error.
using SpecFunction = std::function<SupervisorSpec(const ChildContext&)>;

/// Made by `worker`, `supervisor` or `process`.
struct ChildSpec {
  std::string id;
  Kind kind = Kind::worker;
  StartFunction start;  ///< For a worker or a process.
  SpecFunction spec;    ///< For a supervisor.
  ChildSettings settings;
  /// The actor system of this child and of all below it, if that is not its supervisor's.
  caf::actor_system* system = nullptr;

  /// `settings.shutdown`, or the default for this kind.
  [[nodiscard]] Duration shutdown() const;
};

/// Made by `one_for_one`, `one_for_all`, `rest_for_one` or `dynamic`.
struct SupervisorSpec {
  Strategy strategy = Strategy::one_for_one;
  std::vector<ChildSpec> children;
  /// Makes the supervisor dynamic: it starts empty, and every child is made from this spec.
  std::optional<ChildSpec> child_template;
  SupervisorSettings settings;
};

[[nodiscard]] ChildSpec worker(std::string id, StartFunction start, ChildSettings settings = {});
[[nodiscard]] ChildSpec supervisor(std::string id, SupervisorSpec spec,
                                   ChildSettings settings = {});
[[nodiscard]] ChildSpec supervisor(std::string id, SpecFunction spec, ChildSettings settings = {});

[[nodiscard]] SupervisorSpec one_for_one(std::vector<ChildSpec> children,
                                         SupervisorSettings settings = {});
[[nodiscard]] SupervisorSpec one_for_all(std::vector<ChildSpec> children,
                                         SupervisorSettings settings = {});
[[nodiscard]] SupervisorSpec rest_for_one(std::vector<ChildSpec> children,
                                          SupervisorSettings settings = {});
[[nodiscard]] SupervisorSpec dynamic(ChildSpec child_template, SupervisorSettings settings = {});

}  // namespace muster::supervisors
