#pragma once

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "runtime/model/encoding.hpp"
#include "runtime/model/storage_fault.hpp"
#include "runtime/shard/state_store.hpp"

namespace muster::runtime {

template <class Value>
Value decode_stored(std::string_view bytes) {
  auto value = decode<Value>(bytes);
  if (!value) throw StorageFault{"a stored record is damaged, or was written by a newer version"};
  return std::move(*value);
}

inline constexpr auto keep_all = [](const auto& /*row*/) { return true; };

/// Typed rows in a `StateStore`, behind a write-back cache. A row that changes many times between
/// two flushes is encoded and stored once, and one that is erased by then not at all.
///
/// A row that is a string is stored as it is, so that a large one need not be copied.
///
/// Pointers to a row stay valid until it is erased or shelved, or the table is flushed.
template <class Key, class Value>
class Table {
 public:
  /// Picks the rows that stay cached through a flush, because the next entries will need them.
  using Keep = bool (*)(const Value&);

  Table(StateStore& store, char tag, Keep keep = nullptr) : store_(store), tag_(tag), keep_(keep) {}

  const Value* find(const Key& key) { return load(key).value.get(); }

  Value* edit(const Key& key) {
    Row& row = load(key);
    if (row.value) row.dirty = true;
    return row.value.get();
  }

  /// A row that other rows refer to, and that must therefore exist.
  const Value& at(const Key& key) { return present(find(key)); }
  Value& edit_at(const Key& key) { return present(edit(key)); }

  /// As `at`, but adds nothing to the cache.
  Value copy_of(const Key& key) {
    if (rows_.contains(key) || shelf_.contains(key)) return at(key);
    auto bytes = store_.get(stored_key(key));
    return value_of(std::move(present(bytes ? &*bytes : nullptr)));
  }

  /// The key must be absent.
  Value& insert(const Key& key, Value value) {
    Row& row = rows_[key];
    row.value = std::make_unique<Value>(std::move(value));
    row.dirty = true;
    return *row.value;
  }

  /// The key must be present.
  void erase(const Key& key) {
    const auto [slot, unread] = rows_.try_emplace(key);
    Row& row = slot->second;
    if (unread && !unshelve(key, row)) row.stored = true;
    row.dirty = true;
    row.value.reset();
  }

  /// For a changed row that is unlikely to be used again before the flush. It is encoded now, while
  /// the processor's cache has it, which also leaves the flush little to do.
  void shelve(const Key& key) {
    const auto slot = rows_.find(key);
    if (slot == rows_.end() || !slot->second.value || !slot->second.dirty) return;
    const std::size_t offset = shelved_bytes_.size();
    static_assert(!is_raw, "such a row needs no encoding");
    encode_to(shelved_bytes_, *slot->second.value);
    shelf_[key] = {offset, shelved_bytes_.size() - offset, slot->second.stored};
    rows_.erase(slot);
  }

  /// Visits stored values, from `first` on, until `visit` returns false. Flush before.
  template <class Visit>
  void scan(const Key& first, const Visit& visit) {
    store_.scan(std::string{stored_key(first)}, std::string(1, static_cast<char>(tag_ + 1)),
                StateStore::Direction::forward,
                [&](std::string_view, std::string_view bytes) { return visit(value_of(bytes)); });
  }

  /// The first `count` keys from `first` on, and before `end` if that is set. It needs no flush, so
  /// a rule may use it.
  std::vector<Key> keys(const Key& first, std::size_t count, const std::optional<Key>& end = {}) {
    std::vector<Key> found;
    const std::string stored_end =
        end ? std::string{stored_key(*end)} : std::string(1, static_cast<char>(tag_ + 1));
    store_.scan(std::string{stored_key(first)}, stored_end, StateStore::Direction::forward,
                [&](std::string_view stored, std::string_view) {
                  const Key key = key_of(stored);
                  if (!rows_.contains(key) && !shelf_.contains(key)) found.push_back(key);
                  return found.size() < count;
                });
    const auto is_wanted = [&](const Key& key) { return key >= first && (!end || key < *end); };
    for (const auto& [key, row] : rows_) {
      if (row.value && is_wanted(key)) found.push_back(key);
    }
    for (const auto& [key, row] : shelf_) {
      if (is_wanted(key)) found.push_back(key);
    }
    std::sort(found.begin(), found.end());
    found.resize(std::min(count, found.size()));
    return found;
  }

  /// Hands every change to the store. The cache keeps a bounded number of the rows that have been
  /// used since the last flush and that `keep` accepts.
  void flush() {
    flush_shelf();
    flush_rows();
    kept_rows_ = 0;
    for (auto slot = rows_.begin(); slot != rows_.end();) {
      Row& row = slot->second;
      if (row.used && row.value && kept_rows_ < max_kept_rows && keep_ != nullptr &&
          keep_(*row.value)) {
        row.stored = true;
        row.dirty = row.used = false;
        ++kept_rows_;
        ++slot;
      } else {
        rows_.erase(slot++);
      }
    }
    loaded_bytes_ = 0;
  }

  /// About how much the cache has grown since, without what commands have put into its rows.
  [[nodiscard]] std::size_t weight() const {
    const std::size_t rows = rows_.size() - std::min(rows_.size(), kept_rows_);
    return rows * (sizeof(Value) + slot_bytes) + loaded_bytes_ + shelf_.size() * slot_bytes +
           shelved_bytes_.size();
  }

 private:
  static constexpr std::size_t max_kept_rows = 4096;
  static constexpr std::size_t slot_bytes = sizeof(Key) + 32;
  static constexpr bool is_raw = std::is_same_v<Value, std::string>;

  struct Row {
    std::unique_ptr<Value> value;
    bool stored = false;
    bool dirty = false;
    bool used = true;
  };
  struct Shelved {
    std::size_t offset = 0;  ///< In `shelved_bytes_`.
    std::size_t size = 0;
    bool stored = false;
  };

  static Key key_of(std::string_view stored) {
    if constexpr (std::is_same_v<Key, std::string>) {
      return Key{stored.substr(1)};
    } else {
      return key_number(stored, 1);
    }
  }

  template <class Bytes>
  static Value value_of(Bytes&& bytes) {
    if constexpr (is_raw) {
      return Value{std::forward<Bytes>(bytes)};
    } else {
      return decode_stored<Value>(bytes);
    }
  }

  Row& load(const Key& key) {
    const auto known = rows_.find(key);
    if (known == rows_.end()) return read(key);
    known->second.used = true;
    return known->second;
  }

  Row& read(const Key& key) {
    Row row;
    if (const auto shelved = unshelve(key, row)) {
      row.value = std::make_unique<Value>(value_of(*shelved));
    } else if (auto bytes = store_.get(stored_key(key))) {
      loaded_bytes_ += bytes->size();
      row = {.value = std::make_unique<Value>(value_of(std::move(*bytes))), .stored = true};
    }
    return rows_[key] = std::move(row);
  }

  /// If the row is on the shelf, takes it off, and returns its bytes.
  std::optional<std::string_view> unshelve(const Key& key, Row& row) {
    const auto slot = shelf_.find(key);
    if (slot == shelf_.end()) return std::nullopt;
    const Shelved shelved = slot->second;
    shelf_.erase(slot);
    row.stored = shelved.stored;
    row.dirty = true;
    return bytes_of(shelved);
  }

  [[nodiscard]] std::string_view bytes_of(const Shelved& shelved) const {
    return std::string_view{shelved_bytes_}.substr(shelved.offset, shelved.size);
  }

  /// The store would sort them too, but as strings.
  template <class Item>
  static void sort_by_key(std::vector<std::pair<Key, Item>>& items) {
    std::sort(items.begin(), items.end(),
              [](const auto& a, const auto& b) { return a.first < b.first; });
  }

  void flush_shelf() {
    if (shelved_bytes_.empty()) return;
    std::vector<std::pair<Key, Shelved>> shelved{shelf_.begin(), shelf_.end()};
    sort_by_key(shelved);
    for (const auto& [key, row] : shelved) store_.put(stored_key(key), bytes_of(row));
    shelf_.clear();
    std::string{}.swap(shelved_bytes_);
  }

  void flush_rows() {
    std::vector<std::pair<Key, Row*>> dirty;
    for (auto& [key, row] : rows_) {
      if (row.dirty) dirty.emplace_back(key, &row);
    }
    sort_by_key(dirty);
    std::string bytes;
    for (const auto& [key, row] : dirty) {
      if (!row->value) {
        if (row->stored) store_.erase(stored_key(key));
      } else if constexpr (is_raw) {
        store_.adopt(stored_key(key), std::move(*std::exchange(row->value, nullptr)));
      } else {
        bytes.clear();
        encode_to(bytes, *row->value);
        store_.put(stored_key(key), bytes);
      }
    }
  }

  template <class T>
  T& present(T* value) const {
    if (value == nullptr) throw StorageFault{std::string{"a row is missing from table "} + tag_};
    return *value;
  }

  std::string_view stored_key(const Key& key) {
    key_.assign(1, tag_);
    append_key(key_, key);
    return key_;
  }

  StateStore& store_;
  char tag_;
  Keep keep_;
  boost::unordered_flat_map<Key, Row> rows_;
  boost::unordered_flat_map<Key, Shelved> shelf_;
  std::string shelved_bytes_;
  std::size_t kept_rows_ = 0;
  std::size_t loaded_bytes_ = 0;
  std::string key_;
};

}  // namespace muster::runtime
