#include "examples/archive/survey.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <cerrno>
#include <vector>

#include "examples/archive/names.hpp"

namespace archive {
namespace {

namespace fs = std::filesystem;

/// The change time, unlike the modification time, cannot be set back by a tool that copies.
std::string version(const struct stat& file) {
  return fmt::format("{} bytes at {}.{:09}", file.st_size, file.st_ctim.tv_sec,
                     file.st_ctim.tv_nsec);
}

}  // namespace

Survey survey(const fs::path& root, const fs::path& except) {
  Survey found;
  const auto name = [&](const fs::path& path) {
    return escape(path.lexically_relative(root).native());
  };
  for (std::vector<fs::path> folders{root}; !folders.empty();) {
    const fs::path folder = std::move(folders.back());
    folders.pop_back();
    std::error_code error;
    for (fs::directory_iterator entry{folder, error}, end; entry != end; entry.increment(error)) {
      const fs::path& path = entry->path();
      struct stat status {};
      if (::lstat(path.c_str(), &status) != 0) {
        const std::error_code why{errno, std::system_category()};
        found.failures[name(path)] = "cannot look at it: " + why.message();
      } else if (S_ISREG(status.st_mode)) {
        found.files[name(path)] = version(status);
      } else if (!S_ISDIR(status.st_mode)) {
        ++found.skipped;
      } else if (path != except) {
        folders.push_back(path);
      }
    }
    if (error) found.failures[name(folder) + '/'] = "cannot list it: " + error.message();
  }
  return found;
}

}  // namespace archive
