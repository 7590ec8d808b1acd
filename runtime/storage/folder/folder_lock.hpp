#pragma once

#include <filesystem>

#include "supervisors/process/descriptor.hpp"

namespace muster::runtime {

/// Keeps other processes out of a data folder for as long as it lives, on other hosts too.
class FolderLock {
 public:
  /// A reader changes nothing, and needs no right to.
  enum class Use { read, write };

  /// Throws `std::runtime_error`, with a message for people.
  FolderLock(const std::filesystem::path& folder, Use use);

  static constexpr const char* file_name = "lock";

 private:
  [[nodiscard]] bool lock_folder(const std::filesystem::path& folder);
  [[nodiscard]] bool lock_file(const std::filesystem::path& folder, Use use);

  supervisors::Descriptor folder_;
  supervisors::Descriptor file_;
};

}  // namespace muster::runtime
