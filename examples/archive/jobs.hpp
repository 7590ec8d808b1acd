#pragma once

#include <cstdint>
#include <map>
#include <muster/muster.hpp>
#include <string>
#include <vector>

#include "examples/archive/compress.hpp"
#include "examples/archive/destination.hpp"
#include "examples/archive/survey.hpp"

namespace archive {

/// A child's body: one version of one file, as `Survey` gives them.
struct File {
  std::string path;
  std::string version;
};

/// A parent's result.
struct Tally {
  std::uint64_t archived = 0;
  std::uint64_t failed = 0;
  std::uint64_t bytes = 0;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(File, path, version)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tally, archived, failed, bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Copy, sha256, bytes, compressed_bytes)

/// By path.
struct Results {
  std::map<std::string, Copy> copies;
  std::map<std::string, std::string> failures;
};

/// The jobs of one archive: a parent for the folder, with a child for each file.
///
/// Finished children are kept for good, and are the only record of what has been done. A parent
/// spawns those that are missing, so it does not matter at what moment the last run was killed.
class Jobs {
 public:
  /// `queue` is the children's.
  Jobs(muster::Node& node, std::string queue, const Destination& destination, const Survey& found);

  /// Removes the children that failed, and those whose file or copy has changed or gone.
  void remove_outdated() const;
  /// Starts the workers. They keep a copy of this object.
  void work(muster::Duration lease) const;
  /// The parent that a killed run has left, or else a new one.
  [[nodiscard]] muster::Job parent() const;

  [[nodiscard]] std::vector<File> files_without_child() const;
  [[nodiscard]] Results results() const;

 private:
  [[nodiscard]] Tally archive_folder(muster::Context& job) const;
  [[nodiscard]] Copy archive_file(muster::Context& job, const File& file) const;

  muster::Node& node_;
  std::string queue_;
  std::string parents_queue_;
  const Destination& destination_;
  const Survey& found_;
};

}  // namespace archive
