#pragma once

namespace muster::runtime {

/// The version of all that a data folder or a backup holds. A binary refuses a later one.
inline constexpr unsigned format_version = 1;

}  // namespace muster::runtime
