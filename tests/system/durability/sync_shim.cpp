// Preloaded into a server, this library writes down what a power cut would leave of its files, and
// can make syncs lie or fail. disk.py is its other half. They meet in the folder $SYNC_SHIM_DIR:
//
//   synced    a line "INODE SIZE POSITION" for each sync that succeeded, as they were when it began
//   INODE     a hard link, so that no later file gets the same number
//   ignore    while it exists, syncs succeed and do nothing
//   stall     while it exists, syncs wait
//   fail      the next sync of a file removes it and fails. Linux too reports a lost write only
//             once, so a sync that is tried again succeeds.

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

[[noreturn]] void give_up(const char* what) {
  std::perror(what);
  std::abort();
}

std::string in_folder(const std::string& name) {
  const char* folder = std::getenv("SYNC_SHIM_DIR");
  if (folder == nullptr) give_up("sync shim: SYNC_SHIM_DIR is not set");
  return folder + ("/" + name);
}

void record(int descriptor, const struct stat& file, off_t position) {
  const auto inode = std::to_string(file.st_ino);
  const auto source = "/proc/self/fd/" + std::to_string(descriptor);
  if (linkat(AT_FDCWD, source.c_str(), AT_FDCWD, in_folder(inode).c_str(), AT_SYMLINK_FOLLOW) !=
      0) {
    if (errno == ENOENT) return;  // The file has been deleted.
    if (errno != EEXIST) give_up("sync shim: link");
  }
  const auto line =
      inode + " " + std::to_string(file.st_size) + " " + std::to_string(position) + "\n";
  const int journal = open(in_folder("synced").c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  if (write(journal, line.data(), line.size()) != std::ssize(line)) give_up("sync shim: write");
  close(journal);
}

int sync_file(long call, int descriptor) {
  struct stat file {};
  if (fstat(descriptor, &file) != 0 || !S_ISREG(file.st_mode)) {
    return static_cast<int>(syscall(call, descriptor));
  }
  if (access(in_folder("ignore").c_str(), F_OK) == 0) return 0;
  const off_t position = lseek(descriptor, 0, SEEK_CUR);
  usleep(delay_us);
  while (access(in_folder("stall").c_str(), F_OK) == 0) usleep(delay_us);
  if (unlink(in_folder("fail").c_str()) == 0) {
    errno = EIO;
    return -1;
  }
  if (syscall(call, descriptor) != 0) return -1;
  record(descriptor, file, position);
  return 0;
}

}  // namespace

extern "C" int fsync(int descriptor) { return sync_file(SYS_fsync, descriptor); }
extern "C" int fdatasync(int descriptor) { return sync_file(SYS_fdatasync, descriptor); }
