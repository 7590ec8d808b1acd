#pragma once

#include <filesystem>
#include <string>

#include "runtime/model/text.hpp"

namespace muster::runtime {

/// A path as it stands in a message.
inline std::string quoted(const std::filesystem::path& path) {
  return "'" + printable(path.string(), 4096) + "'";
}

}  // namespace muster::runtime
