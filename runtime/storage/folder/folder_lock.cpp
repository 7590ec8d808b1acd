// NFS shares only the locks of regular files between hosts, so that is the lock that counts. Nodes
// of feature level 2 know nothing of it. They lock the folder itself, and RocksDB's file in it.

#include "runtime/storage/folder/folder_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <system_error>

#include "runtime/storage/folder/quoted.hpp"

namespace muster::runtime {
namespace {

using supervisors::Descriptor;

bool state_is_open_elsewhere(const std::filesystem::path& folder) {
  const Descriptor file{::open((folder / "state" / "LOCK").c_str(), O_RDONLY | O_CLOEXEC)};
  struct flock lock {};
  lock.l_type = F_WRLCK;
  return file && ::fcntl(file.get(), F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

}  // namespace

FolderLock::FolderLock(const std::filesystem::path& folder, Use use) {
  const bool locked = lock_folder(folder) && lock_file(folder, use);
  const int error = locked ? EWOULDBLOCK : errno;
  // Last, since looking would drop a lock that RocksDB holds for another node of this process.
  if (locked && !state_is_open_elsewhere(folder)) return;
  if (error == EWOULDBLOCK)
    throw std::runtime_error{"the data folder " + quoted(folder) + " is in use by another node"};
  throw std::runtime_error{"cannot use " + quoted(folder) +
                           " as a data folder: " + std::generic_category().message(error)};
}

bool FolderLock::lock_folder(const std::filesystem::path& folder) {
  folder_ = Descriptor{::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  return folder_ && ::flock(folder_.get(), LOCK_EX | LOCK_NB) == 0;
}

bool FolderLock::lock_file(const std::filesystem::path& folder, Use use) {
  const bool writes = use == Use::write;
  const int access = writes ? O_RDWR | O_CREAT : O_RDONLY;
  file_ = Descriptor{::open((folder / file_name).c_str(), O_CLOEXEC | access, 0644)};
  if (!file_) return !writes && errno == ENOENT;
  struct flock lock {};
  lock.l_type = writes ? F_WRLCK : F_RDLCK;
  return ::fcntl(file_.get(), F_OFD_SETLK, &lock) == 0;
}

}  // namespace muster::runtime
