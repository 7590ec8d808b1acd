#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "supervisors/process/descriptor.hpp"

namespace muster::runtime {

/// An open file. Any call may throw a `StorageFault` of its kind, which names the file.
class File {
 public:
  /// Direct writes must be whole blocks, from memory that is aligned to one.
  static constexpr std::size_t block_bytes = 4096;
  /// The last two create the file. `direct` writes past the page cache where the file system can.
  enum class Mode { read, write, direct };

  File(std::filesystem::path path, Mode mode);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::uint64_t size() const;
  /// Shorter at the end of the file.
  [[nodiscard]] std::string read(std::uint64_t offset, std::size_t bytes) const;

  void write(std::uint64_t offset, std::string_view bytes);
  void sync();
  /// Returns once that is durable.
  void rename(std::filesystem::path to);

 private:
  [[noreturn]] void fail(const char* action, bool reading = false) const;
  bool set_direct(bool direct);

  std::filesystem::path path_;
  supervisors::Descriptor descriptor_;
  bool direct_ = false;
};

}  // namespace muster::runtime
