#include "runtime/storage/log/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <system_error>

#include "runtime/storage/folder/durable_file.hpp"
#include "runtime/storage/folder/file_errors.hpp"
#include "runtime/storage/folder/quoted.hpp"

namespace muster::runtime {

File::File(std::filesystem::path path, Mode mode)
    : path_(std::move(path)),
      descriptor_(::open(path_.c_str(),
                         O_CLOEXEC | (mode == Mode::read ? O_RDONLY : O_RDWR | O_CREAT), 0644)) {
  if (!descriptor_ && errno == ENOENT)
    throw Damage{quoted(path_.parent_path()) + " is damaged: " + quoted(path_) + " is missing"};
  if (!descriptor_) fail("open", mode == Mode::read);
  if (mode == Mode::direct) set_direct(true);
}

std::uint64_t File::size() const {
  struct stat status {};
  if (::fstat(descriptor_.get(), &status) != 0) fail("look at", true);
  return status.st_size;
}

std::string File::read(std::uint64_t offset, std::size_t bytes) const {
  std::string data(bytes, '\0');
  for (std::size_t done = 0; done < data.size();) {
    const ssize_t count = ::pread(descriptor_.get(), data.data() + done, bytes - done,
                                  static_cast<off_t>(offset + done));
    if (count < 0 && errno != EINTR) fail("read", true);
    if (count == 0) data.resize(done);
    if (count > 0) done += count;
  }
  return data;
}

void File::write(std::uint64_t offset, std::string_view bytes) {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = ::pwrite(descriptor_.get(), bytes.data() + done, bytes.size() - done,
                                   static_cast<off_t>(offset + done));
    if (count >= 0) {
      done += count;
      continue;
    }
    // Some file systems accept the flag, and then want larger blocks. Nothing has been written.
    const bool may_repeat = errno == EINTR || (errno == EINVAL && direct_ && set_direct(false));
    if (!may_repeat) fail("write");
  }
}

void File::sync() {
  if (::fdatasync(descriptor_.get()) != 0) fail("sync");
}

void File::rename(std::filesystem::path to) {
  rename_durably(path_, to);
  path_ = std::move(to);
}

void File::fail(const char* action, bool reading) const {
  const int error = errno;
  throw_file_error(error, reading, std::string{"cannot "} + action + ' ' + quoted(path_),
                   std::generic_category().message(error));
}

bool File::set_direct(bool direct) {
  if (::fcntl(descriptor_.get(), F_SETFL, direct ? O_DIRECT : 0) != 0) return false;
  direct_ = direct;
  return true;
}

}  // namespace muster::runtime
