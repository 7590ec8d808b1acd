#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "api/tasks/journal.hpp"

namespace muster::detail {

/// Each has a thread.
inline constexpr std::size_t max_branches = 1'000;

/// Runs the branches side by side, and returns when all have ended: see `Context::all`.
void run_branches(Journal& journal, const std::vector<std::function<void()>>& branches);

}  // namespace muster::detail
