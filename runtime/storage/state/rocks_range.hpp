#pragma once

#include <rocksdb/db.h>

#include <memory>
#include <string>

#include "runtime/shard/state_store.hpp"

namespace muster::runtime {

/// Walks the rows of one generation of a shard, as they were when it was made.
class Range {
 public:
  /// No `end` is the generation's.
  Range(rocksdb::DB& db, const std::string& prefix, std::string_view begin,
        std::optional<std::string_view> end, StateStore::Direction direction, bool fill_cache);
  Range(const Range&) = delete;

  [[nodiscard]] bool has_more();
  /// Visits all that are left, until `visit` returns false. Then the range is of no more use.
  /// Returns whether it got to the end.
  bool walk(const StateStore::Visitor& visit);
  /// For a whole generation: the next rows, perhaps none. At most one of them is large.
  std::vector<KeyValue> take();

 private:
  [[nodiscard]] std::string_view key() const;
  std::vector<KeyValue> take_page(const std::string& page);
  void move();

  std::string begin_;
  std::optional<std::string> end_;
  bool forward_;
  std::size_t prefix_size_;
  std::vector<KeyValue> held_;
  // RocksDB only points to its bounds.
  std::string lower_;
  std::string upper_;
  rocksdb::Slice lower_slice_{lower_};
  rocksdb::Slice upper_slice_{upper_};
  std::unique_ptr<rocksdb::Iterator> iterator_;
};

}  // namespace muster::runtime
