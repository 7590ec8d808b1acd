#pragma once

#include <muster/node.hpp>

namespace muster::tests {

/// An entry with no path if there is none.
inline TreeEntry entry_at(const TreeEntry& tree, const std::string& path) {
  if (tree.path == path) return tree;
  for (const TreeEntry& child : tree.children) {
    if (TreeEntry found = entry_at(child, path); !found.path.empty()) return found;
  }
  return {};
}

}  // namespace muster::tests
