#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "examples/archive/files.hpp"

namespace archive {

/// The folder that an archive goes to:
///
///   SHA256SUMS        of the originals
///   files/            a gzipped copy of each
///   .state/source     the folder that is being archived
///   .state/jobs/      Muster's data, unless that is on a cluster
///   .state/scratch/   files that are being written
class Destination {
 public:
  /// Changes nothing. Throws, with a message for people, if `source` is not a folder that can be
  /// archived into `out`.
  Destination(const std::filesystem::path& source, const std::filesystem::path& out);

  /// Makes it this source's, and clears away what a killed run left. Throws if another run has it.
  void claim();

  /// Tells this archive from any other, on any machine, and is the same at every run.
  [[nodiscard]] std::string tag() const;

  [[nodiscard]] const std::filesystem::path& source() const { return source_; }
  [[nodiscard]] const std::filesystem::path& root() const { return root_; }
  [[nodiscard]] std::filesystem::path jobs() const { return root_ / ".state/jobs"; }
  [[nodiscard]] std::filesystem::path scratch() const { return root_ / ".state/scratch"; }
  [[nodiscard]] std::filesystem::path checksums() const { return root_ / "SHA256SUMS"; }
  /// Where the copy of a file of the source goes, from the root.
  [[nodiscard]] static std::filesystem::path copy_of(const std::filesystem::path& file);

  void write_checksums(std::string_view text) const;

 private:
  void check_owner() const;

  std::filesystem::path source_;
  std::filesystem::path root_;
  std::optional<Descriptor> lock_;
};

}  // namespace archive
