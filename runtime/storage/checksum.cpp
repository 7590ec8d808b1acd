#include "runtime/storage/checksum.hpp"

#include <rocksdb/file_checksum.h>

namespace muster::runtime {
namespace {

constexpr std::string_view seal_name = "check ";
constexpr std::size_t seal_digits = 10;
constexpr std::size_t seal_bytes = seal_name.size() + seal_digits + 1;

std::string seal_of(std::string_view bytes) {
  const std::string digits = std::to_string(checksum_of(bytes));
  return std::string{seal_name}.append(seal_digits - digits.size(), '0').append(digits) + '\n';
}

}  // namespace

Checksum::Checksum()
    : generator_(rocksdb::GetFileChecksumGenCrc32cFactory()->CreateFileChecksumGenerator({})) {}

Checksum::~Checksum() = default;

void Checksum::add(std::string_view bytes) { generator_->Update(bytes.data(), bytes.size()); }

std::uint32_t Checksum::finish() {
  generator_->Finalize();
  std::uint32_t value = 0;
  for (const char byte : generator_->GetChecksum())
    value = value << 8 | static_cast<unsigned char>(byte);
  return value;
}

std::uint32_t checksum_of(std::string_view bytes) {
  Checksum checksum;
  checksum.add(bytes);
  return checksum.finish();
}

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
