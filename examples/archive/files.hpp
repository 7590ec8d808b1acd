#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <string_view>

namespace archive {

/// Throws `std::system_error` for `errno`.
[[noreturn]] void throw_errno(const char* what);

/// An open file or folder.
class Descriptor {
 public:
  /// Throws `failure` if it cannot be opened.
  Descriptor(const std::filesystem::path& path, int flags, const char* failure, mode_t mode = 0);
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  [[nodiscard]] int get() const { return descriptor_; }

 private:
  int descriptor_;
};

/// A file that appears under its name whole and synced, or not at all.
class Draft {
 public:
  /// `scratch` is a folder on the same file system as the name that it will get.
  explicit Draft(const std::filesystem::path& scratch, mode_t mode = 0666);
  ~Draft();

  [[nodiscard]] int descriptor() const { return file_.get(); }
  void write(std::string_view bytes);
  /// Moves it to `root / relative`, making the folders on the way.
  void publish(const std::filesystem::path& root, const std::filesystem::path& relative);

 private:
  std::filesystem::path path_;
  Descriptor file_;
};

}  // namespace archive
