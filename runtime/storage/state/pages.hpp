#pragma once

// RocksDB's work goes by the key, in every insert, flush and compaction, and a job has up to three:
// its row, its body and its place in the index of statuses. Neighbours in each come and go
// together, so they are stored as pages, which share a key. Nothing above the store sees that, and
// no snapshot shows it.
//
// A page's key is that of its rows up to the number that orders them, less that number's low bits.
// Its value is, for each row, the rest of the row's key, a length of two bytes, and the row. A
// large row would be rewritten with each change of a neighbour, so it stands apart, under the
// page's key followed by the rest of its own, and the page has only a mark for it.

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/shard/state_store.hpp"
#include "runtime/storage/state/changes.hpp"

namespace muster::runtime::pages {

/// In a page of jobs or of bodies, whose keys are a tag and a number.
inline constexpr unsigned numbered_rows = 16;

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

/// No value means that the key is erased.
using Write = std::function<void(std::string_view key, std::optional<std::string_view> value)>;

/// Writes what is to be stored for sorted changes of any rows. It reads each page that changes.
void pack(std::span<const Change> changes, const Read& read, const Write& write);

}  // namespace muster::runtime::pages
