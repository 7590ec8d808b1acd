#pragma once

#include <string>

#include "muster/handler.hpp"

namespace muster::detail {

/// Set only in a child, to the name of its handler.
inline constexpr const char* child_variable = "MUSTER_PROCESS_HANDLER";

/// Throws `Error` unless exactly one handler was declared under that name.
Handler find_process_handler(const std::string& name);

}  // namespace muster::detail
