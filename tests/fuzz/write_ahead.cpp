// The check of write-ahead files. The input is tried as a file, and then as a recipe for one:
//
//   8 bytes  which sectors of the last write never arrived
//   4 bytes  where an earlier write is damaged
//   2 bytes  for each write, its size

#include <bit>
#include <boost/crc.hpp>
#include <fstream>
#include <optional>

#include "runtime/model/storage_fault.hpp"
#include "runtime/storage/padding.hpp"
#include "runtime/storage/write_ahead_check.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/runtime/scratch_folder.hpp"

namespace muster::fuzz {
namespace {

using namespace runtime;

constexpr std::size_t block_bytes = 32768;
constexpr std::size_t header_bytes = 7;
constexpr std::size_t sector_bytes = 512;

std::uint64_t take_number(std::string_view& input, std::size_t size) {
  std::uint64_t value = 0;
  for (const unsigned char byte : take(input, size)) value = value << 8 | byte;
  return value;
}

void append_number(std::string& out, std::uint64_t value, std::size_t size) {
  for (; size > 0; --size, value >>= 8) out += static_cast<char>(value);
}

/// As RocksDB does. Returns where its first record starts.
std::size_t append_write(std::string& file, std::uint64_t sequence, std::size_t size) {
  std::string data;
  append_number(data, sequence, 8);
  data.append(4 + size, 'x');
  std::optional<std::size_t> start;
  for (std::string_view rest = data; !rest.empty();) {
    if (const std::size_t left = block_bytes - file.size() % block_bytes; left < header_bytes)
      file.append(left, '\0');
    const std::string_view part =
        take(rest, block_bytes - file.size() % block_bytes - header_bytes);
    const char type = static_cast<char>(rest.empty() ? (start ? 4 : 1) : (start ? 3 : 2));
    start = start.value_or(file.size());
    boost::crc_optimal<32, 0x1edc6f41, UINT32_MAX, UINT32_MAX, true, true> crc;
    crc.process_byte(type);
    crc.process_bytes(part.data(), part.size());
    append_number(file, std::rotr(static_cast<std::uint32_t>(crc.checksum()), 15) + 0xa282ead8U, 4);
    append_number(file, part.size(), 2);
    file.append(1, type).append(part);
  }
  return *start;
}

/// Nothing if the file is refused.
std::optional<std::size_t> readable_size(std::string_view file) {
  static const test::ScratchFolder folder;
  std::filesystem::remove(folder / "1.log");  // Truncating it would make some file systems sync.
  std::ofstream{folder / "1.log", std::ios::binary} << file;
  try {
    return check_write_ahead_files(folder / "").begin()->second;
  } catch (const StorageFault&) {
    return std::nullopt;
  }
}

}  // namespace

void fuzz_write_ahead(std::string_view input) {
  require(readable_size(input) <= input.size(), "no more is read than there is");

  std::uint64_t lost = take_number(input, 8);
  const std::uint64_t damage = take_number(input, 4);
  std::string file;
  std::size_t answered = 0;  // The end of the last write but one.
  std::size_t last = 0;
  for (std::uint64_t sequence = 1; !input.empty() && file.size() < 2 * block_bytes; ++sequence) {
    answered = file.size();
    last = append_write(file, sequence, take_number(input, 2));
  }
  const std::size_t end = file.size();
  file += padding(end, 2 * sector_bytes - end % sector_bytes);
  require(readable_size(file) >= end, "whole writes are read");

  std::string torn = file;
  for (std::size_t at = last; at < end; lost = std::rotr(lost, 1)) {
    const std::size_t size = sector_bytes - at % sector_bytes;
    if ((lost & 1) != 0) torn.replace(at, size, padding(at, size));
    at += size;
  }
  const auto forgiven = readable_size(torn);
  require(forgiven >= answered, "a torn write costs no earlier one");

  if (answered == 0) return;
  file[damage % answered] ^= static_cast<char>(1 << damage / answered % 8);
  // What is not refused here is left to RocksDB, which refuses a record that it is shown.
  require(readable_size(file).value_or(end) >= end, "damage is not taken for the end of the log");
}

}  // namespace muster::fuzz
