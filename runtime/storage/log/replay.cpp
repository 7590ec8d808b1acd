#include "runtime/storage/log/replay.hpp"

#include <algorithm>

#include "runtime/storage/folder/file_errors.hpp"
#include "runtime/storage/folder/quoted.hpp"
#include "runtime/storage/log/file.hpp"
#include "runtime/storage/log/sync_mark.hpp"

namespace muster::runtime {
namespace {

namespace fs = std::filesystem;

std::string read_whole(const fs::path& path) {
  const File file{path, File::Mode::read};
  return file.read(0, file.size());
}

Damage damage_at(const fs::path& path, std::uint64_t offset, const std::string& evidence) {
  return Damage{quoted(path) + " is damaged at byte " + std::to_string(offset) + ", and " +
                evidence};
}

void require_synced(const fs::path& path, std::uint64_t whole, std::uint64_t synced) {
  if (whole < synced) throw damage_at(path, whole, std::to_string(synced) + " had been synced");
}

LogSegment parse_checked(const fs::path& path, SegmentNumber number, std::string_view bytes) {
  LogSegment segment = parse_segment(bytes);
  // A file gets its name only once its first record is synced.
  if (segment.records.empty()) throw damage_at(path, 0, "has lost its start");
  if (const SegmentNumber held = segment.records.front().contents.segment; held != number)
    throw damage_at(path, 0, "holds segment " + std::to_string(held));
  if (segment.has_later_write) throw damage_at(path, segment.end, "later writes follow");
  return segment;
}

}  // namespace

fs::path segment_path(const fs::path& folder, SegmentNumber number) {
  std::string digits = std::to_string(number);
  digits.insert(0, 10 - std::min<std::size_t>(digits.size(), 10), '0');
  return folder / (digits + ".log");
}

std::vector<SegmentNumber> list_segments(const fs::path& folder) {
  std::vector<SegmentNumber> numbers;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator{folder, error}) {
    const auto number = parse_number(entry.path().stem().string());
    if (number && entry.path() == segment_path(folder, *number)) numbers.push_back(*number);
  }
  if (error && error != std::errc::no_such_file_or_directory)
    throw_file_error(error.value(), true, "cannot list " + quoted(folder), error.message());
  std::ranges::sort(numbers);
  return numbers;
}

Replayed replay_segments(const fs::path& folder, NodeId owner) {
  const std::vector<SegmentNumber> numbers = list_segments(folder);
  if (numbers.empty()) throw Damage{quoted(folder) + " is damaged: it has no segments"};
  const SyncMark::Place mark = SyncMark::read(folder);

  Replayed log{.newest = std::max(numbers.back(), mark.segment)};
  const fs::path newest_path = segment_path(folder, log.newest);
  log.records = read_whole(newest_path);
  const LogSegment newest = parse_checked(newest_path, log.newest, log.records);
  if (mark.segment == log.newest) require_synced(newest_path, newest.end, mark.bytes);
  log.records.resize(newest.end);
  log.last_record_offset = newest.records.back().offset;
  log.salt = newest.salt;
  log.oldest = newest.records.back().contents.oldest;

  std::uint64_t previous_end = 0;
  const auto add = [&](const LogSegment& segment) {
    const Contents& first = segment.records.front().contents;
    if (first.owner != owner)
      throw damage_at(segment_path(folder, first.segment), 0, "belongs to another node");
    const fs::path previous = segment_path(folder, first.segment - 1);
    if (first.segment > log.oldest && previous_end != first.previous_bytes) {
      throw damage_at(previous, previous_end,
                      "should end at " + std::to_string(first.previous_bytes));
    }
    for (const LogSegment::Record& record : segment.records)
      log.catalogue.add(record.contents, record.data_offset);
    previous_end = segment.end;
  };
  for (SegmentNumber number = log.oldest; number < log.newest; ++number) {
    const fs::path path = segment_path(folder, number);
    add(parse_checked(path, number, read_whole(path)));
  }
  add(newest);
  return log;
}

}  // namespace muster::runtime
