#include "runtime/storage/folder/vacancy.hpp"

#include <algorithm>

#include "runtime/storage/folder/folder_lock.hpp"

namespace muster::runtime {

bool is_vacant(const std::filesystem::path& folder, std::error_code& error) {
  const auto is_nobodys = [](const std::filesystem::directory_entry& entry) {
    const std::filesystem::path name = entry.path().filename();
    // A start that failed leaves the lock. The others are those of ext4, NetApp and ZFS.
    return name == FolderLock::file_name || name == "lost+found" || name == ".snapshot" ||
           name == ".zfs";
  };
  return std::ranges::all_of(std::filesystem::directory_iterator{folder, error}, is_nobodys) &&
         !error;
}

}  // namespace muster::runtime
