#pragma once

// A node's supervisor is itself the child of a guardian, so that it too comes back when it is
// killed. Users never see the guardian: their paths start below the node's supervisor.

#include <string>
#include <string_view>

#include "muster/supervisors/registry.hpp"

namespace muster::actors {

inline constexpr const char* node_child_id = "node";
/// Of the supervisor of a queue's durable actors, in "pools/QUEUE".
inline constexpr const char* activations_id = "activations";

/// Of each queue's activations it has only the latest few, and then an entry with their count.
supervisors::TreeEntry view_tree(const supervisors::Registry& registry);
/// Returns false if nothing runs at `path`.
bool kill_actor(const supervisors::Registry& registry, std::string_view path);
bool is_running(const supervisors::Registry& registry, std::string_view path);
/// Whether `path` names the entry at `other`, or a supervisor above it.
bool is_at_or_above(std::string_view path, std::string_view other);
supervisors::Supervisor find_branch(const supervisors::Registry& registry, std::string_view path);

/// The same with the paths that users see.
supervisors::Event view_event(supervisors::Event event);
supervisors::Failure view_failure(supervisors::Failure failure);

/// Makes a tree's paths start with `name`, to tell them from those of other nodes.
void qualify_paths(supervisors::TreeEntry& tree, const std::string& name);

}  // namespace muster::actors
