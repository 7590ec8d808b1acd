#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace muster::runtime {

/// CRC-32C, of bytes that come in parts.
class Checksum {
 public:
  void add(std::string_view bytes);
  [[nodiscard]] std::uint32_t finish() const { return value_; }

 private:
  std::uint32_t value_ = 0;
};

std::uint32_t checksum_of(std::string_view bytes);

/// Appends a line with the checksum, for a small file.
std::string seal(std::string bytes);
/// What was sealed, unless a byte of it has changed since.
std::optional<std::string_view> unseal(std::string_view sealed);

}  // namespace muster::runtime
