// Preloaded into a server, this library writes down what a power cut would leave of its files, and
// can make syncs lie or fail. disk.py is its other half. They meet in the folder $SYNC_SHIM_DIR:
//
//   synced      a line "INODE SIZE" for each sync that succeeded, as they were when it began
//   INODE       a hard link, so that no later file gets the same number
//   undo-INODE  for each write of whole sectors since the file's last sync, a line "OFFSET SIZE"
//               and the bytes that it replaced
//   ignore      while it exists, syncs succeed and do nothing
//   stall       while it exists, syncs wait
//   fail        the next sync of a file removes it and fails. Linux too reports a lost write only
//               once, so a sync that is tried again succeeds.

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace {

// A slow disk gives a kill many chances to fall between a write and the end of its sync.
constexpr useconds_t delay_us = 3000;
constexpr std::size_t sector_bytes = 512;
constexpr std::size_t direct_alignment = 4096;

[[noreturn]] void give_up(const char* what) {
  std::perror(what);
  std::abort();
}

std::string in_folder(const std::string& name) {
  const char* folder = std::getenv("SYNC_SHIM_DIR");
  if (folder == nullptr) give_up("sync shim: SYNC_SHIM_DIR is not set");
  return folder + ("/" + name);
}

void append_to(const std::string& name, const std::string& bytes) {
  const int file = open(in_folder(name).c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
  if (write(file, bytes.data(), bytes.size()) != std::ssize(bytes)) give_up("sync shim: write");
  close(file);
}

/// Returns false if the file has been deleted.
bool pin(int descriptor, const std::string& inode) {
  const auto source = "/proc/self/fd/" + std::to_string(descriptor);
  if (linkat(AT_FDCWD, source.c_str(), AT_FDCWD, in_folder(inode).c_str(), AT_SYMLINK_FOLLOW) == 0)
    return true;
  if (errno != ENOENT && errno != EEXIST) give_up("sync shim: link");
  return errno == EEXIST;
}

void keep_undo(int descriptor, std::size_t size, off_t offset) {
  struct stat file {};
  if (fstat(descriptor, &file) != 0 || !pin(descriptor, std::to_string(file.st_ino))) return;
  const std::size_t blocks = (size + direct_alignment - 1) / direct_alignment;
  auto* old = static_cast<char*>(std::aligned_alloc(direct_alignment, blocks * direct_alignment));
  // The writer's own descriptor may be only for writing.
  const int reader = open(in_folder(std::to_string(file.st_ino)).c_str(),
                          O_RDONLY | O_CLOEXEC | (fcntl(descriptor, F_GETFL) & O_DIRECT));
  const ssize_t count = pread(reader, old, size, offset);
  if (count < 0) give_up("sync shim: read");
  close(reader);
  append_to("undo-" + std::to_string(file.st_ino),
            std::to_string(offset) + " " + std::to_string(count) + "\n" + std::string(old, count));
  std::free(old);
}

int sync_file(long call, int descriptor) {
  struct stat file {};
  if (fstat(descriptor, &file) != 0 || !S_ISREG(file.st_mode)) {
    return static_cast<int>(syscall(call, descriptor));
  }
  if (access(in_folder("ignore").c_str(), F_OK) == 0) return 0;
  usleep(delay_us);
  while (access(in_folder("stall").c_str(), F_OK) == 0) usleep(delay_us);
  if (unlink(in_folder("fail").c_str()) == 0) {
    errno = EIO;
    return -1;
  }
  if (syscall(call, descriptor) != 0) return -1;
  const auto inode = std::to_string(file.st_ino);
  if (pin(descriptor, inode))
    append_to("synced", inode + " " + std::to_string(file.st_size) + "\n");
  unlink(in_folder("undo-" + inode).c_str());
  return 0;
}

}  // namespace

extern "C" int fsync(int descriptor) { return sync_file(SYS_fsync, descriptor); }
extern "C" int fdatasync(int descriptor) { return sync_file(SYS_fdatasync, descriptor); }

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" ssize_t pwrite(int descriptor, const void* bytes, std::size_t size, off_t offset) {
  if (size % sector_bytes == 0) keep_undo(descriptor, size, offset);
  return syscall(SYS_pwrite64, descriptor, bytes, size, offset);
}
