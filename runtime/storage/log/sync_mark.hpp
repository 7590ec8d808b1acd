#pragma once

// A log that has lost its end looks just like one whose last write never reached the disk. A mark
// tells them apart: after each sync, it notes how far that went.
//
// Only its first note is synced, since that would double the cost of a write. So after a power cut
// it may be behind by what the kernel had yet to write back. It is never ahead, and never missing.

#include <cstdint>
#include <filesystem>

#include "runtime/storage/log/file.hpp"

namespace muster::runtime {

class SyncMark {
 public:
  struct Place {
    std::uint64_t segment = 0;
    std::uint64_t bytes = 0;
  };

  /// That of a log's folder. Throws `Damage` unless it is whole, or an operator has waived it.
  static Place read(const std::filesystem::path& folder);
  static bool is_waived(const std::filesystem::path& folder);

  SyncMark(const std::filesystem::path& folder, Place first);

  /// A failure is ignored: an older note is still true.
  void note(Place place);

 private:
  File file_;
};

}  // namespace muster::runtime
