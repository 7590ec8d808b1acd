#pragma once

// A task's children, on bytes. `Context` documents each.

#include <functional>
#include <string>

#include "api/tasks/journal.hpp"

namespace muster::detail {

using AddChild = std::function<void(const std::string& label, std::string body)>;
using AddItem = std::function<void(std::string body)>;
using VisitChild = std::function<void(runtime::ChildOutcome)>;

/// Returns the child's id.
std::string spawn_child(Journal& journal, const std::string& name, runtime::Spawn spawn);

/// Spawns a child like `pattern` for each body that `list` adds.
void spawn_children(Journal& journal, const std::string& name, const runtime::Spawn& pattern,
                    const std::function<void(const AddChild&)>& list);

void join_children(Journal& journal, const std::string& name, bool any, const VisitChild& visit);

/// `pattern` has no items: `list` adds them, unless the map has ended already.
void map_children(Journal& journal, const std::string& name, const runtime::MapItems& pattern,
                  const std::function<void(const AddItem&)>& list, const VisitChild& visit);

}  // namespace muster::detail
