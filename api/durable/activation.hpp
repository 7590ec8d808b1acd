#pragma once

// An activation is the CAF actor of one `Instance`. It runs on its host's executor, and so has no
// thread of its own.

#include <functional>
#include <memory>

#include "actors/threads/executor.hpp"
#include "api/durable/hosting.hpp"
#include "api/durable/leased_run.hpp"
#include "muster/supervisors/spec.hpp"

namespace muster::detail::durable {

/// The template of a dynamic supervisor, whose children's arguments are their keys. One that ends
/// is started again by its next message, so none counts against the supervisor's budget.
[[nodiscard]] supervisors::ChildSpec activation_spec(std::shared_ptr<const Hosting> hosting,
                                                     actors::Executor& executor);

void give_run(const supervisors::ActorRef& activation, std::shared_ptr<LeasedRun> run);
/// Once it has a thread, it calls `on_begin` and then its hook, and exits.
void ask_to_passivate(const supervisors::ActorRef& activation, std::function<void()> on_begin);

}  // namespace muster::detail::durable
