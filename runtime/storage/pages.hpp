#pragma once

// RocksDB's work goes by the key, in every insert, flush and compaction, and a job has two: its row
// and its place in the index of statuses. Neighbours in both come and go together, so they are
// stored as pages, which share a key. Nothing above the store sees that, and no snapshot shows it.
//
// A page's key is that of its rows up to the number that orders them, less that number's low bits.
// Its value is, for each row, the rest of the row's key, a length of two bytes, and the row. A
// large row would make every change of a neighbour dear, so it stands apart, under the page's key
// followed by the rest of its own, and the page has only a mark for it.

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/shard/state_store.hpp"

namespace muster::runtime::pages {

/// The key of the page that a row belongs to, if its table has pages.
std::optional<std::string> page_of_row(std::string_view key);
/// The same, for a key as it is stored: that of a page, or of a row that stands apart from one.
std::optional<std::string_view> page_of_stored(std::string_view key);

/// The stored keys within these hold all rows within `begin` and `end`, and perhaps their
/// neighbours.
std::string stored_begin(std::string_view begin);
std::string stored_end(std::string_view end);

using Read = std::function<std::optional<std::string>(std::string_view stored_key)>;

/// A row, given its page. It calls `read` if the row stands apart.
std::optional<std::string> find(std::string_view key, std::string_view page, const Read& read);

/// Appends the rows that one stored pair holds.
void unpack(std::string_view stored_key, std::string_view value, std::vector<KeyValue>& rows);

/// Changes of rows that belong to pages. Of several to one row, the last counts.
class Changes {
 public:
  /// No value means that the key is erased.
  using Write = std::function<void(std::string_view key, std::optional<std::string_view> value)>;

  explicit Changes(std::size_t expected_bytes = 0) { bytes_.reserve(expected_bytes); }

  /// What needs no page is written at once: a row of another table, or one that stands apart.
  void add(std::string_view key, std::optional<std::string_view> value, const Write& write);
  [[nodiscard]] std::size_t bytes() const { return bytes_.size(); }

  /// Reads each page that changes, and writes what is to be stored in its place.
  void pack(const Read& read, const Write& write) const;

 private:
  struct Change {
    std::size_t offset = 0;  ///< Of its key in `bytes_`, which its value follows.
    std::size_t key_size = 0;
    std::optional<std::size_t> value_size;
    bool stands_apart = false;
  };

  std::string bytes_;
  std::vector<Change> changes_;
};

}  // namespace muster::runtime::pages
