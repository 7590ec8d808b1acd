#include "runtime/storage/checksum.hpp"

#include <isa-l/crc.h>

#include <climits>

namespace muster::runtime {
namespace {

constexpr std::string_view seal_name = "check ";
constexpr std::size_t seal_digits = 10;
constexpr std::size_t seal_bytes = seal_name.size() + seal_digits + 1;

std::uint32_t extend_crc(std::uint32_t crc, std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view part = bytes.substr(0, INT_MAX);
    // ISA-L only reads them.
    auto* data = reinterpret_cast<unsigned char*>(const_cast<char*>(part.data()));
    crc = ~crc32_iscsi(data, static_cast<int>(part.size()), ~crc);
    bytes.remove_prefix(part.size());
  }
  return crc;
}

std::string seal_of(std::string_view bytes) {
  const std::string digits = std::to_string(checksum_of(bytes));
  return std::string{seal_name}.append(seal_digits - digits.size(), '0').append(digits) + '\n';
}

}  // namespace

void Checksum::add(std::string_view bytes) { value_ = extend_crc(value_, bytes); }

std::uint32_t checksum_of(std::string_view bytes) { return extend_crc(0, bytes); }

std::string seal(std::string bytes) {
  bytes += seal_of(bytes);
  return bytes;
}

std::optional<std::string_view> unseal(std::string_view sealed) {
  if (sealed.size() < seal_bytes) return std::nullopt;
  const std::string_view bytes = sealed.substr(0, sealed.size() - seal_bytes);
  if (sealed.substr(bytes.size()) != seal_of(bytes)) return std::nullopt;
  return bytes;
}

}  // namespace muster::runtime

namespace rocksdb::crc32c {

/// Takes the place of the shared library's function, which Debian builds without the processor's
/// CRC instructions. Every large value goes through it as it is written and as it is read, and that
/// would be a fifth of a node's time. A RocksDB that is linked statically keeps its own.
// NOLINTNEXTLINE(readability-identifier-naming)
[[gnu::weak]] std::uint32_t Extend(std::uint32_t crc, const char* bytes, std::size_t size) {
  return muster::runtime::extend_crc(crc, {bytes, size});
}

}  // namespace rocksdb::crc32c
