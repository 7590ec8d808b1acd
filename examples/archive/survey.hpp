#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

namespace archive {

/// What a folder holds. Paths are relative to it, and escaped.
struct Survey {
  /// Each regular file, with a version that changes whenever the file does.
  std::map<std::string, std::string> files;
  /// Each entry that could not be looked at, with the reason.
  std::map<std::string, std::string> failures;
  /// Symbolic links, FIFOs, sockets and devices.
  std::uint64_t skipped = 0;
};

/// Follows no link, and leaves out the folder `except`. Both paths are canonical.
Survey survey(const std::filesystem::path& root, const std::filesystem::path& except);

}  // namespace archive
