#pragma once

// A file that has lost its end, or is gone altogether, looks just like one whose last writes never
// reached the disk. A mark tells them apart: after each sync, it notes how far that went.
//
// It is not synced itself, which would double the cost of a write. So after a power cut it may be
// behind by what the kernel had yet to write back, or be gone. It is never ahead.

#include <cstdint>
#include <filesystem>
#include <optional>

namespace muster::runtime {

/// How much of the latest of a series of numbered files has been synced.
class SyncMark {
 public:
  struct Place {
    std::uint64_t file = 0;
    std::uint64_t bytes = 0;
  };

  /// A database's write-ahead files have one mark, and its manifests another.
  static constexpr const char* of_log = "SYNCED";
  static constexpr const char* of_manifest = "SYNCED-MANIFEST";

  /// The number in the name of either.
  static std::uint64_t number_of(const std::filesystem::path& file);
  /// Nothing if there is no mark that is whole.
  static std::optional<Place> read(const std::filesystem::path& mark);

  SyncMark(const std::filesystem::path& mark, const std::filesystem::path& file);
  SyncMark(const SyncMark&) = delete;
  ~SyncMark();

  /// A failure is ignored: an older mark is still true.
  void note(std::uint64_t bytes) const;

 private:
  int descriptor_;
  std::uint64_t file_;
};

}  // namespace muster::runtime
