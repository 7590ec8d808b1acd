#pragma once

// The format of a segment: one record for each synced write, with no gaps. A record is
//
//   8 bytes  the segment's salt
//   8 bytes  the checksum of the next three parts
//   4 bytes  the size of the contents
//   8 bytes  the size of the data
//   the encoded `Contents`, which hold the checksums of the entries
//   the data of the entries
//
// Numbers are little-endian, and checksums are XXH3. Anything may follow the last record: zeros, a
// torn write, or the file's former life. The record's checksum is seeded with the salt, which is
// random, and with its offset. So nothing there passes for a record, not even a copy of one in a
// job's body.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/replication/replica/log_store.hpp"

namespace muster::runtime {

using SegmentNumber = std::uint64_t;

struct RecordedHead {
  ShardId shard = 0;
  LogHead head;
};

struct RecordedEntry {
  ShardId shard = 0;
  LogIndex index = 0;
  Term term = 0;
  LogEntry::Kind kind{};
  std::uint64_t size = 0;
  std::uint64_t checksum = 0;
};

/// Of two heads of a shard, or two entries with one index, the later counts.
struct Contents {
  NodeId owner = 0;  ///< In a first record. Another node's log holds another node's votes.
  SegmentNumber segment = 0;
  SegmentNumber oldest = 0;          ///< Those before it are no longer needed.
  std::uint64_t previous_bytes = 0;  ///< In a first record: where the segment before it ends.
  std::vector<RecordedHead> heads;   ///< A first record has those of all shards.
  std::vector<RecordedEntry> entries;
};

std::uint64_t data_checksum(std::string_view data);

/// All of a record at that offset that comes before the data of its entries.
std::string record_preface(std::uint64_t salt, std::uint64_t offset, const Contents& contents);

/// The records of a file, up to the first that is not whole.
struct LogSegment {
  struct Record {
    Contents contents;
    std::uint64_t offset = 0;
    std::uint64_t data_offset = 0;
  };

  std::uint64_t salt = 0;
  std::vector<Record> records;
  std::uint64_t end = 0;
  /// A whole record follows the bad one at `end`. A write begins only once the last is synced, so
  /// that is damage, and not a torn write.
  bool has_later_write = false;
};

LogSegment parse_segment(std::string_view file);

}  // namespace muster::runtime
