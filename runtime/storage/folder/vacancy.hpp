#pragma once

#include <filesystem>
#include <system_error>

namespace muster::runtime {

/// Whether a folder holds nothing of anybody's. The root of a new volume is not quite empty.
bool is_vacant(const std::filesystem::path& folder, std::error_code& error);

}  // namespace muster::runtime
