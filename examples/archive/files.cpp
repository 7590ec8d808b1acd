#include "examples/archive/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <mutex>
#include <set>
#include <system_error>

namespace archive {
namespace {

namespace fs = std::filesystem;

/// An attempt that was stopped may still be writing when the next one at its job starts.
std::string unique_name() {
  static std::atomic<std::uint64_t> last = 0;
  return std::to_string(++last);
}

void sync_folder(const fs::path& path) {
  const Descriptor folder{path, O_RDONLY | O_DIRECTORY, "cannot open a folder of the archive"};
  if (::fsync(folder.get()) != 0) throw_errno("cannot sync a folder of the archive");
}

/// A folder that exists is synced all the same, once: a run that was killed may have made it.
void make_folder(const fs::path& path) {
  static std::mutex mutex;
  static std::set<fs::path> synced;
  if (const std::lock_guard lock{mutex}; synced.contains(path)) return;
  if (::mkdir(path.c_str(), 0777) != 0 && errno != EEXIST) {
    throw_errno("cannot make a folder in the archive");
  }
  sync_folder(path.parent_path());
  const std::lock_guard lock{mutex};
  synced.insert(path);
}

}  // namespace

void throw_errno(const char* what) { throw std::system_error{errno, std::system_category(), what}; }

Descriptor::Descriptor(const fs::path& path, int flags, const char* failure, mode_t mode)
    : descriptor_(::open(path.c_str(), flags | O_CLOEXEC, mode)) {
  if (descriptor_ < 0) throw_errno(failure);
}

Descriptor::~Descriptor() { ::close(descriptor_); }

Draft::Draft(const fs::path& scratch, mode_t mode)
    : path_(scratch / unique_name()),
      file_(path_, O_RDWR | O_CREAT | O_EXCL, "cannot create a file in the archive", mode) {}

Draft::~Draft() { ::unlink(path_.c_str()); }

void Draft::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file_.get(), bytes.data(), bytes.size());
    if (written < 0) throw_errno("cannot write to the archive");
    bytes.remove_prefix(written);
  }
}

void Draft::publish(const fs::path& root, const fs::path& relative) {
  if (::fsync(file_.get()) != 0) throw_errno("cannot sync a file of the archive");
  fs::path folder = root;
  for (const fs::path& part : relative.parent_path()) make_folder(folder /= part);
  if (::rename(path_.c_str(), (root / relative).c_str()) != 0) {
    throw_errno("cannot move a file into the archive");
  }
  sync_folder(folder);
}

}  // namespace archive
