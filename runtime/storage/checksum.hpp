#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace rocksdb {
class FileChecksumGenerator;
}

namespace muster::runtime {

/// CRC-32C, of bytes that come in parts.
class Checksum {
 public:
  Checksum();
  ~Checksum();

  void add(std::string_view bytes);
  /// Only once.
  std::uint32_t finish();

 private:
  std::unique_ptr<rocksdb::FileChecksumGenerator> generator_;
};

std::uint32_t checksum_of(std::string_view bytes);

/// Appends a line with the checksum, for a small file.
std::string seal(std::string bytes);
/// What was sealed, unless a byte of it has changed since.
std::optional<std::string_view> unseal(std::string_view sealed);

}  // namespace muster::runtime
