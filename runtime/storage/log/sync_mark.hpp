#pragma once

// A log that has lost its end looks just like one whose last write never reached the disk. A mark
// tells them apart: after each sync, it notes how far that went.
//
// It is not synced itself, which would double the cost of a write. So after a power cut it may be
// behind by what the kernel had yet to write back, or be gone. It is never ahead.

#include <cstdint>
#include <filesystem>
#include <optional>

namespace muster::runtime {

class SyncMark {
 public:
  struct Place {
    std::uint64_t segment = 0;
    std::uint64_t bytes = 0;
  };

  /// Nothing if the log's folder has no mark that is whole.
  static std::optional<Place> read(const std::filesystem::path& folder);

  explicit SyncMark(const std::filesystem::path& folder);
  SyncMark(const SyncMark&) = delete;
  ~SyncMark();

  /// A failure is ignored: an older mark is still true.
  void note(Place place) const;

 private:
  int descriptor_;
};

}  // namespace muster::runtime
