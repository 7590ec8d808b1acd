// Preloaded into a server, this library gives its files the troubles of other file systems.
// trouble.py is its other half. They meet in the folder $TROUBLE_SHIM_DIR:
//
//   data         a link to the data folder
//   slow-state   while it exists, syncs in state/ wait
//   unreadable   a hard link to a file whose reads fail with EIO
//   quota        its size is the most that the data folder may hold. Beyond that, EDQUOT
//   no-files     the next open of a new segment of the log removes it, and fails with EMFILE
//   local-flock  while it exists, flock succeeds and does nothing, as between two hosts on NFS

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdlib>
#include <filesystem>
#include <string>

namespace {

namespace fs = std::filesystem;

fs::path in_folder(const char* name) {
  const char* folder = std::getenv("TROUBLE_SHIM_DIR");
  if (folder == nullptr) std::abort();
  return fs::path{folder} / name;
}

bool is_on(const char* trouble) { return access(in_folder(trouble).c_str(), F_OK) == 0; }

fs::path link_of(int descriptor) { return "/proc/self/fd/" + std::to_string(descriptor); }

bool is_in(int descriptor, const char* folder) {
  std::error_code error;
  const std::string prefix = fs::weakly_canonical(in_folder(folder), error).string() + '/';
  return fs::read_symlink(link_of(descriptor), error).string().starts_with(prefix);
}

std::uintmax_t size_of(const fs::path& path) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  return error ? 0 : size;
}

/// If the file were to reach that far.
bool exceeds_quota(int descriptor, std::uintmax_t end) {
  if (!is_on("quota") || !is_in(descriptor, "data")) return false;
  const std::uintmax_t size = size_of(link_of(descriptor));
  if (end <= size) return false;
  std::uintmax_t used = end - size;
  for (const auto& entry : fs::recursive_directory_iterator{in_folder("data")})
    used += size_of(entry.path());
  return used > size_of(in_folder("quota"));
}

int fail(int error) {
  errno = error;
  return -1;
}

int sync_file(long call, int descriptor) {
  while (is_on("slow-state") && is_in(descriptor, "data/state")) usleep(3000);
  return static_cast<int>(syscall(call, descriptor));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int fsync(int descriptor) { return sync_file(SYS_fsync, descriptor); }
int fdatasync(int descriptor) { return sync_file(SYS_fdatasync, descriptor); }

ssize_t pread(int descriptor, void* bytes, std::size_t size, off_t offset) {
  std::error_code absent;
  if (fs::equivalent(in_folder("unreadable"), link_of(descriptor), absent)) return fail(EIO);
  return syscall(SYS_pread64, descriptor, bytes, size, offset);
}

ssize_t write(int descriptor, const void* bytes, std::size_t size) {
  if (exceeds_quota(descriptor, size_of(link_of(descriptor)) + size)) return fail(EDQUOT);
  return syscall(SYS_write, descriptor, bytes, size);
}

ssize_t pwrite(int descriptor, const void* bytes, std::size_t size, off_t offset) {
  if (exceeds_quota(descriptor, offset + size)) return fail(EDQUOT);
  return syscall(SYS_pwrite64, descriptor, bytes, size, offset);
}

int fallocate(int descriptor, int mode, off_t offset, off_t size) {
  if (mode == 0 && exceeds_quota(descriptor, offset + size)) return fail(EDQUOT);
  return static_cast<int>(syscall(SYS_fallocate, descriptor, mode, offset, size));
}

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  if (std::string_view{path}.ends_with("/log/next") && unlink(in_folder("no-files").c_str()) == 0)
    return fail(EMFILE);
  return static_cast<int>(syscall(SYS_openat, AT_FDCWD, path, flags, mode));
}

int flock(int descriptor, int operation) {
  return is_on("local-flock") ? 0 : static_cast<int>(syscall(SYS_flock, descriptor, operation));
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
