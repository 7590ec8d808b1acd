// RocksDB takes a record that is zeroed, or whose length runs past the end of the file, for the end
// of the log, and silently drops the answered writes after it. And it takes a torn write that the
// file system has filled with zeros for damage. Since a write is synced before the next begins,
// the two can be told apart: a bad record is damage if a later write follows it, or if a mark says
// that it was synced.
//
// A file is a series of blocks, which hold records: checksum (4 bytes), length (2), type (1), data.
// A write is one record or several, and its data starts with a sequence number (8).
// Padding may follow the last write.

#include "runtime/storage/write_ahead_check.hpp"

#include <bit>
#include <optional>

#include "runtime/model/storage_fault.hpp"
#include "runtime/storage/checksum.hpp"
#include "runtime/storage/durable_file.hpp"
#include "runtime/storage/padding.hpp"
#include "runtime/storage/quoted.hpp"
#include "runtime/storage/sync_mark.hpp"

namespace muster::runtime {
namespace {

constexpr std::size_t block_bytes = 32768;
constexpr std::size_t header_bytes = 7;
constexpr std::size_t sector_bytes = 512;

enum class RecordType : char { whole = 1, first, middle, last };

struct Record {
  std::size_t end = 0;
  std::optional<std::uint64_t> sequence;  ///< Of the write that it begins, if it begins one.
};

std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte) {
    value = value << 8 | static_cast<unsigned char>(*byte);
  }
  return value;
}

/// CRC-32C, masked as RocksDB stores it.
std::uint32_t checksum(std::string_view bytes) {
  return std::rotr(checksum_of(bytes), 15) + 0xa282ead8U;
}

std::optional<Record> intact_record(std::string_view file, std::size_t offset) {
  const std::string_view rest = file.substr(offset, block_bytes - offset % block_bytes);
  if (rest.size() < header_bytes) return std::nullopt;
  const std::size_t length = little_endian(rest.substr(4, 2));
  const RecordType type{rest[6]};
  if (type < RecordType::whole || type > RecordType::last || header_bytes + length > rest.size() ||
      checksum(rest.substr(6, 1 + length)) != little_endian(rest.substr(0, 4))) {
    return std::nullopt;
  }
  Record record{.end = offset + header_bytes + length};
  if (type <= RecordType::first && length >= 8) {
    record.sequence = little_endian(rest.substr(header_bytes, 8));
  }
  return record;
}

/// Whether `tail` is part of one write, with zeros in place of the sectors that never arrived.
bool is_zero_filled_last_write(std::string_view tail) {
  const std::size_t zeros_from = tail.find_last_not_of('\0') + 1;
  if (tail.size() - zeros_from < sector_bytes) return false;
  const std::size_t end = header_bytes + little_endian(tail.substr(4, 2));
  const RecordType type{tail[6]};
  const bool write_goes_on = type == RecordType::first || type == RecordType::middle;
  return zeros_from < end && (write_goes_on || end >= tail.size());
}

/// The bytes from `offset` to the end of their sector, which a disk writes all or none of.
std::string_view rest_of_sector(std::string_view file, std::size_t offset) {
  return file.substr(offset, sector_bytes - offset % sector_bytes);
}

/// Whether some of the record at `offset` never replaced the padding. Its sectors may have arrived
/// in any order.
bool shows_padding(std::string_view file, std::size_t offset) {
  if (offset + header_bytes > file.size()) return false;
  const std::size_t length = little_endian(file.substr(offset + 4, 2));
  for (const std::size_t end = std::min(file.size(), offset + header_bytes + length);
       offset < end;) {
    const std::string_view sector = rest_of_sector(file, offset);
    if (sector == padding(offset, sector.size())) return true;
    offset += sector.size();
  }
  return false;
}

/// Whether all from `offset` on is padding, or zeros in place of padding that never arrived.
bool is_blank_from(std::string_view file, std::size_t offset) {
  while (offset < file.size()) {
    const std::string_view sector = rest_of_sector(file, offset);
    const bool zeros = sector.find_first_not_of('\0') == std::string_view::npos;
    if (!zeros && sector != padding(offset, sector.size())) return false;
    offset += sector.size();
  }
  return true;
}

/// The records from the start of a file up to the first that is bad.
struct IntactPart {
  std::size_t end = 0;
  std::uint64_t sequence = 0;  ///< Of the last write.
};

IntactPart intact_part(std::string_view file) {
  IntactPart part;
  while (const auto record = intact_record(file, part.end)) {
    part.sequence = record->sequence.value_or(part.sequence);
    const std::size_t left_in_block = (block_bytes - record->end % block_bytes) % block_bytes;
    part.end =
        std::min(file.size(), record->end + (left_in_block < header_bytes ? left_in_block : 0));
  }
  return part;
}

void hold_against_mark(const std::filesystem::path& path, std::size_t intact_bytes,
                       const std::optional<SyncMark::Place>& mark) {
  if (!mark || mark->file != SyncMark::number_of(path) || intact_bytes >= mark->bytes) return;
  throw Damage{quoted(path) + " is damaged at byte " + std::to_string(intact_bytes) + ", and " +
               std::to_string(mark->bytes) + " had been synced"};
}

/// It has records too, and says which tables there are. Without its end, the newest are forgotten.
void check_manifest(const std::filesystem::path& database) {
  if (!exists(database / "CURRENT")) return;
  const std::string current = read_file(database / "CURRENT");
  const std::filesystem::path path = database / current.substr(0, current.find('\n'));
  if (!is_regular_file(path)) return;  // RocksDB reports that.
  hold_against_mark(path, intact_part(read_file(path)).end,
                    SyncMark::read(database / SyncMark::of_manifest));
}

std::size_t readable_size(const std::filesystem::path& path,
                          const std::optional<SyncMark::Place>& mark) {
  const std::string file = read_file(path);
  const auto [bad, sequence] = intact_part(file);
  hold_against_mark(path, bad, mark);

  // The sequence number keeps a job's body that holds a copy of the log from passing for a write.
  for (std::size_t offset = bad + 1; offset < file.size(); ++offset) {
    const auto record = intact_record(file, offset);
    if (record && record->sequence > sequence) {
      throw Damage{quoted(path) + " is damaged at byte " + std::to_string(bad) +
                   ", and later writes follow"};
    }
  }

  // Any other bad record is left to RocksDB, which forgives only one that is cut short.
  const bool forgiven = is_blank_from(file, bad) || shows_padding(file, bad) ||
                        is_zero_filled_last_write(std::string_view{file}.substr(bad));
  return forgiven ? bad : file.size();
}

}  // namespace

ReadableSizes check_write_ahead_files(const std::filesystem::path& database) {
  check_manifest(database);
  const auto mark = SyncMark::read(database / SyncMark::of_log);
  ReadableSizes sizes;
  std::uint64_t newest = 0;
  std::error_code missing;  // RocksDB reports that, or makes the folder.
  for (const auto& entry : std::filesystem::directory_iterator{database, missing}) {
    if (entry.path().extension() != ".log") continue;
    sizes[entry.path()] = readable_size(entry.path(), mark);
    newest = std::max(newest, SyncMark::number_of(entry.path()));
  }
  // A file is only deleted once there is a later one.
  if (mark && newest < mark->file) {
    throw Damage{quoted(database) + " is damaged: write-ahead file " + std::to_string(mark->file) +
                 " is missing"};
  }
  return sizes;
}

}  // namespace muster::runtime
