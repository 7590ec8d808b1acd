#pragma once

#include <string_view>
#include <vector>

namespace muster::http {

struct File {
  std::string_view path;  ///< From its slash.
  std::string_view bytes;
};

/// Those that the build found. cmake/Embed.cmake writes the definition.
std::vector<File> embedded_files();

}  // namespace muster::http
