// The reading of a log's segment. The input is tried as a file, and then as a recipe for one:
//
//   8 bytes  which sectors of the last write never arrived
//   4 bytes  where an earlier write is damaged
//   2 bytes  for each write, the size of its entry, which holds a copy of the file so far

#include <bit>

#include "runtime/model/storage_fault.hpp"
#include "runtime/storage/log/record.hpp"
#include "tests/fuzz/targets.hpp"

namespace muster::fuzz {
namespace {

using namespace runtime;

constexpr std::size_t sector_bytes = 512;

std::uint64_t take_number(std::string_view& input, std::size_t size) {
  std::uint64_t value = 0;
  for (const unsigned char byte : take(input, size)) value = value << 8 | byte;
  return value;
}

void append_record(std::string& file, std::uint64_t salt, std::size_t size) {
  std::string data = file;
  data.resize(size, 'x');
  const Contents contents{.entries = {{.size = size, .checksum = data_checksum(data)}}};
  file += record_preface(salt, file.size(), contents) + data;
}

/// A record that has the right checksum, and yet does not decode, is refused.
std::size_t readable_bytes(std::string_view file) try {
  return parse_segment(file).end;
} catch (const StorageFault&) {
  return 0;
}

}  // namespace

void fuzz_segment(std::string_view input) {
  require(readable_bytes(input) <= input.size(), "no more is read than there is");
  const std::string_view anything = input;

  std::uint64_t lost = take_number(input, 8);
  const std::uint64_t damage = take_number(input, 4);
  const std::uint64_t salt = data_checksum(anything);
  std::string file;
  std::string former_life;
  std::size_t first_end = 0;
  std::size_t answered = 0;  // The end of the last write but one.
  while (!input.empty() && file.size() < 64 << 10) {
    const std::size_t size = take_number(input, 2);
    answered = file.size();
    append_record(file, salt, size);
    append_record(former_life, salt + 1, size);
    if (answered == 0) first_end = file.size();
  }
  const std::size_t end = file.size();
  while (former_life.size() <= end) append_record(former_life, salt + 1, 1);
  const LogSegment whole = parse_segment(file + former_life.substr(end));
  require(end == 0 || (whole.end == end && !whole.has_later_write), "just the writes are read");
  if (answered == 0) return;

  std::string torn = file;
  for (std::size_t at = answered; at < end; lost = std::rotr(lost, 1)) {
    const std::size_t size = std::min(sector_bytes - at % sector_bytes, end - at);
    if ((lost & 1) != 0) torn.replace(at, size, former_life, at, size);
    at += size;
  }
  const LogSegment rest = parse_segment(torn + std::string{anything});
  require(rest.end == (torn == file ? end : answered) && !rest.has_later_write,
          "a torn write is dropped, and costs no earlier one");

  const std::size_t at = damage % answered;
  file[at] = static_cast<char>(file[at] ^ 1 << damage / answered % 8);
  const LogSegment damaged = parse_segment(file);
  require(damaged.end <= at && (at < first_end ? damaged.records.empty() : damaged.has_later_write),
          "damage is not taken for the end of the log");
}

}  // namespace muster::fuzz
