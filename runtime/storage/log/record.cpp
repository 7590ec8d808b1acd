#include "runtime/storage/log/record.hpp"

#include <xxhash.h>

#include <boost/endian/conversion.hpp>
#include <optional>

#include "runtime/model/encoder.hpp"
#include "runtime/shard/table.hpp"

namespace muster::runtime {

MUSTER_ENCODE(Contents);

namespace {

constexpr std::size_t checksum_at = 8;
constexpr std::size_t contents_size_at = 16;
constexpr std::size_t data_size_at = 20;
constexpr std::size_t contents_at = 28;

template <class Number>
Number number_at(std::string_view bytes, std::size_t offset) {
  return boost::endian::endian_load<Number, sizeof(Number), boost::endian::order::little>(
      reinterpret_cast<const unsigned char*>(bytes.data()) + offset);
}

template <class Number>
void set_number_at(std::string& bytes, std::size_t offset, Number number) {
  boost::endian::endian_store<Number, sizeof(Number), boost::endian::order::little>(
      reinterpret_cast<unsigned char*>(bytes.data()) + offset, number);
}

std::uint64_t preface_checksum(std::string_view preface, std::uint64_t offset) {
  const std::string_view covered = preface.substr(contents_size_at);
  return XXH3_64bits_withSeed(covered.data(), covered.size(),
                              number_at<std::uint64_t>(preface, 0) + offset);
}

std::optional<std::string_view> whole_preface(std::string_view file, std::size_t offset) {
  const std::string_view rest = file.substr(offset);
  if (rest.size() < contents_at || !rest.starts_with(file.substr(0, checksum_at)))
    return std::nullopt;
  const std::size_t size = contents_at + number_at<std::uint32_t>(rest, contents_size_at);
  if (size > rest.size() ||
      preface_checksum(rest.substr(0, size), offset) != number_at<std::uint64_t>(rest, checksum_at))
    return std::nullopt;
  return rest.substr(0, size);
}

bool holds_entries(std::string_view data, const std::vector<RecordedEntry>& entries) {
  for (const RecordedEntry& entry : entries) {
    if (entry.size > data.size() || data_checksum(data.substr(0, entry.size)) != entry.checksum)
      return false;
    data.remove_prefix(entry.size);
  }
  return data.empty();
}

}  // namespace

std::uint64_t data_checksum(std::string_view data) { return XXH3_64bits(data.data(), data.size()); }

std::string record_preface(std::uint64_t salt, std::uint64_t offset, const Contents& contents) {
  std::string preface(contents_at, '\0');
  encode_to(preface, contents);
  std::uint64_t data_size = 0;
  for (const RecordedEntry& entry : contents.entries) data_size += entry.size;
  set_number_at(preface, 0, salt);
  set_number_at(preface, contents_size_at,
                static_cast<std::uint32_t>(preface.size() - contents_at));
  set_number_at(preface, data_size_at, data_size);
  set_number_at(preface, checksum_at, preface_checksum(preface, offset));
  return preface;
}

LogSegment parse_segment(std::string_view file) {
  LogSegment segment;
  while (const auto preface = whole_preface(file, segment.end)) {
    LogSegment::Record record{decode_stored<Contents>(preface->substr(contents_at)), segment.end,
                              segment.end + preface->size()};
    const auto data =
        file.substr(record.data_offset, number_at<std::uint64_t>(*preface, data_size_at));
    if (!holds_entries(data, record.contents.entries)) break;
    segment.end = record.data_offset + data.size();
    segment.records.push_back(std::move(record));
  }
  if (segment.records.empty()) return segment;

  segment.salt = number_at<std::uint64_t>(file, 0);
  for (std::size_t offset = segment.end; !segment.has_later_write;) {
    offset = file.find(file.substr(0, checksum_at), offset + 1);
    if (offset == std::string_view::npos) break;
    segment.has_later_write = whole_preface(file, offset).has_value();
  }
  return segment;
}

}  // namespace muster::runtime
