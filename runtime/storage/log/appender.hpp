#pragma once

#include <cstdlib>
#include <memory>
#include <optional>
#include <string_view>

#include "runtime/storage/log/file.hpp"

namespace muster::runtime {

/// Appends to one file after another, past the page cache. That takes a tenth of the CPU time for
/// large writes, and a failed one leaves nothing behind that only seems to be on the disk.
///
/// It keeps the file's bytes in memory, since reading a file through the cache while it is written
/// past it is not safe. A write repeats the start of its first block, as one through the cache
/// does.
class Appender {
 public:
  /// Whatever the file holds is written over, but for `kept`, with which it must begin.
  void open(const std::filesystem::path& path, std::size_t capacity, std::string_view kept = {});
  File& file() { return *file_; }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool has_room_for(std::size_t bytes) const { return size_ + bytes <= capacity_; }
  /// May run beside `add` and `sync`.
  [[nodiscard]] std::string_view bytes(std::size_t offset, std::size_t size) const {
    return {image_.get() + offset, size};
  }

  void add(std::string_view bytes);
  void sync();

 private:
  struct Free {
    void operator()(char* memory) const { std::free(memory); }
  };

  std::optional<File> file_;
  std::unique_ptr<char, Free> image_;
  std::size_t capacity_ = 0;
  std::size_t size_ = 0;
  std::size_t synced_ = 0;
  std::size_t file_size_ = 0;
};

}  // namespace muster::runtime
