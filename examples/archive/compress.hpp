#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

#include "examples/archive/destination.hpp"

namespace archive {

struct Copy {
  std::string sha256;  ///< Of the original.
  std::uint64_t bytes = 0;
  std::uint64_t compressed_bytes = 0;
};

/// Told what is being done, after each block. It may throw, which leaves nothing behind.
using OnBlock = std::function<void(const std::string& progress)>;

/// Gzips one file of the source into the archive, and checks the copy by reading it back. When it
/// returns, the copy is on disk. Throws `std::system_error` if the system refuses something.
Copy compress(const Destination& destination, const std::filesystem::path& file,
              const OnBlock& on_block);

}  // namespace archive
