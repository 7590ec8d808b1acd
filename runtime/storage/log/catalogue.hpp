#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "runtime/storage/log/record.hpp"

namespace muster::runtime {

/// The result of the records so far: each shard's head, and where its entries are.
class Catalogue {
 public:
  struct Place {
    SegmentNumber segment = 0;  ///< Zero if no record has had the entry.
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    std::uint64_t checksum = 0;
    Term term = 0;
    LogEntry::Kind kind{};
  };
  struct EntryName {
    ShardId shard = 0;
    LogIndex index = 0;
  };

  /// What an entry counts as beyond its data, so that a run of tiny ones is bounded too.
  static constexpr std::uint64_t overhead = 64;

  void add(const Contents& contents, std::uint64_t data_offset);
  /// No record from now on will need the segments before this one.
  void forget_before(SegmentNumber oldest);

  [[nodiscard]] LogHead head(ShardId shard) const;
  [[nodiscard]] std::vector<RecordedHead> heads() const;
  [[nodiscard]] std::optional<Place> find(EntryName name) const;

  /// The first segment with an entry that counts, if any has one.
  [[nodiscard]] std::optional<SegmentNumber> oldest_in_use() const;
  [[nodiscard]] std::deque<EntryName> entries_in(SegmentNumber segment) const;
  /// Dead bytes less live bytes, in the segments from that one on.
  [[nodiscard]] std::int64_t excess_from(SegmentNumber oldest) const;

 private:
  struct ShardLog {
    LogHead head;
    std::deque<Place> places;  ///< From `head.first` to `head.last`.
  };
  struct Usage {
    std::uint64_t written = 0;
    std::uint64_t alive = 0;
  };

  void move_head(ShardLog& log, const LogHead& head);
  void vacate(const Place& place);

  std::map<ShardId, ShardLog> logs_;
  std::map<SegmentNumber, Usage> usage_;
};

}  // namespace muster::runtime
