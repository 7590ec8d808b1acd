#include "actors/node/tree_view.hpp"

#include <algorithm>

namespace muster::actors {
namespace {

using supervisors::Registry;
using supervisors::TreeEntry;

constexpr std::string_view node_prefix = "node/";
constexpr std::ptrdiff_t shown_activations = 10;

std::string full_path(std::string_view path) {
  const bool from_top = path == node_child_id || path.starts_with(node_prefix);
  return std::string{from_top ? "" : node_prefix}.append(path);
}

/// Shortens the path that `text` starts with, or has straight after `lead`.
void shorten_path(std::string& text, std::string_view lead = {}) {
  if (text.starts_with(std::string{lead}.append(node_prefix))) {
    text.erase(lead.size(), node_prefix.size());
  }
}

template <class Change>
void change_paths_below(TreeEntry& entry, const Change& change) {
  for (TreeEntry& child : entry.children) {
    change(child.path);
    change_paths_below(child, change);
  }
}

void abridge_activations(TreeEntry& entry) {
  std::vector<TreeEntry>& children = entry.children;
  const bool is_activations = entry.id == activations_id && entry.path.starts_with("node/pools/") &&
                              std::ranges::count(entry.path, '/') == 3;
  if (!is_activations) {
    for (TreeEntry& child : children) abridge_activations(child);
  } else if (std::ssize(children) > shown_activations) {
    const std::string count = '(' + std::to_string(children.size()) + " in all)";
    children.erase(children.begin(), children.end() - shown_activations);
    children.push_back({.id = count, .path = entry.path + '/' + count, .state = entry.state});
  }
}

}  // namespace

TreeEntry view_tree(const Registry& registry) {
  TreeEntry tree = registry.branch(node_child_id).value_or(TreeEntry{node_child_id, node_child_id});
  abridge_activations(tree);
  change_paths_below(tree, [](std::string& path) { shorten_path(path); });
  return tree;
}

supervisors::Event view_event(supervisors::Event event) {
  using Type = supervisors::Event::Type;
  shorten_path(event.path);
  if (event.type == Type::start_failed) shorten_path(event.reason);
  if (event.type == Type::gave_up) shorten_path(event.reason, "restarting ");
  return event;
}

supervisors::Failure view_failure(supervisors::Failure failure) {
  shorten_path(failure.path);
  return failure;
}

bool kill_actor(const Registry& registry, std::string_view path) {
  return !path.empty() && registry.kill(full_path(path));
}

bool is_running(const Registry& registry, std::string_view path) {
  return static_cast<bool>(registry.find(full_path(path)));
}

bool is_at_or_above(std::string_view path, std::string_view other) {
  return (full_path(other) + '/').starts_with(full_path(path) + '/');
}

supervisors::Supervisor find_branch(const Registry& registry, std::string_view path) {
  return registry.find_supervisor(full_path(path));
}

void qualify_paths(TreeEntry& tree, const std::string& name) {
  tree.path = name;
  change_paths_below(tree, [&](std::string& path) { path.insert(0, name + '/'); });
}

}  // namespace muster::actors
