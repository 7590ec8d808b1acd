#pragma once

#include <exception>
#include <string>

#include "muster/supervisors/settings.hpp"

namespace muster::supervisors {

/// "5 s" or "250 ms".
[[nodiscard]] std::string describe(Duration duration);
/// "exception: " and its text.
[[nodiscard]] std::string describe(const std::exception_ptr& exception);

}  // namespace muster::supervisors
