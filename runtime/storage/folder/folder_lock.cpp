// NFS shares only the locks of regular files between hosts, so that is the lock that counts. Nodes
// of feature level 2 know nothing of it. They lock the folder itself, and RocksDB's file in it.

#include "runtime/storage/folder/folder_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <system_error>

#include "runtime/storage/folder/quoted.hpp"

namespace muster::runtime {
namespace {

bool state_is_open_elsewhere(const std::filesystem::path& folder) {
  const int file = ::open((folder / "state" / "LOCK").c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  struct flock lock {};
  lock.l_type = F_WRLCK;
  const bool held = ::fcntl(file, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
  ::close(file);
  return held;
}

}  // namespace

FolderLock::FolderLock(const std::filesystem::path& folder, Use use) {
  const bool locked = lock_folder(folder) && lock_file(folder, use);
  const int error = locked ? EWOULDBLOCK : errno;
  // Last, since looking would drop a lock that RocksDB holds for another node of this process.
  if (locked && !state_is_open_elsewhere(folder)) return;
  close();
  if (error == EWOULDBLOCK)
    throw std::runtime_error{"the data folder " + quoted(folder) + " is in use by another node"};
  throw std::runtime_error{"cannot use " + quoted(folder) +
                           " as a data folder: " + std::generic_category().message(error)};
}

FolderLock::~FolderLock() { close(); }

bool FolderLock::lock_folder(const std::filesystem::path& folder) {
  folder_ = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  return folder_ >= 0 && ::flock(folder_, LOCK_EX | LOCK_NB) == 0;
}

bool FolderLock::lock_file(const std::filesystem::path& folder, Use use) {
  const bool writes = use == Use::write;
  file_ = ::open((folder / file_name).c_str(), O_CLOEXEC | (writes ? O_RDWR | O_CREAT : O_RDONLY),
                 0644);
  if (file_ < 0) return !writes && errno == ENOENT;
  struct flock lock {};
  lock.l_type = writes ? F_WRLCK : F_RDLCK;
  return ::fcntl(file_, F_OFD_SETLK, &lock) == 0;
}

void FolderLock::close() const {
  if (file_ >= 0) ::close(file_);
  if (folder_ >= 0) ::close(folder_);
}

}  // namespace muster::runtime
