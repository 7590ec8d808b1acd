// The calls of `Node` that start and stop branches of its tree.

#include <spdlog/spdlog.h>

#include "actors/system.hpp"
#include "api/node_parts.hpp"
#include "muster/supervisors/spec.hpp"
#include "runtime/model/text.hpp"

namespace muster {

void Node::supervise(supervisors::ChildSpec child) {
  parts().client->require_open();
  // However often it crashes, it costs its siblings and the node nothing.
  if (!child.settings.backoff) child.settings.backoff = supervisors::Backoff{.prompt_restarts = 3};
  child.settings.spends_budget = false;
  detail::start_or_throw([&] { parts().node.add_service(child); });
}

caf::actor_system& Node::system() { return actors::users_system(); }

bool Node::stop_pool(std::string_view name) { return parts().stop_pool(std::string{name}); }

bool Node::stop_service(std::string_view id) {
  parts().client->require_open();
  return parts().node.remove_service(std::string{id});
}

void Node::run_until_signal() {
  detail::await_stop_signal(parts().ended, parts().presences.all_drained());
  const std::optional<std::string> failure = parts().node.failure();
  spdlog::info("stopping");
  shutdown();
  if (failure) {
    throw Error{ErrorCode::unavailable,
                "the node has stopped by itself: " + runtime::printable(*failure, 2'000)};
  }
}

}  // namespace muster
