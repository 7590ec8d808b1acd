#pragma once

#include <optional>
#include <string>
#include <type_traits>
#include <unordered_map>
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

/// Typed rows in a `StateStore`, behind a write-back cache. A row that changes many times between
/// two flushes is encoded and stored once, and one that is erased by then not at all.
///
/// A row that is a string is stored as it is, so that a large one need not be copied.
///
/// Pointers to a row stay valid until it is erased or the table is flushed.
template <class Key, class Value>
class Table {
 public:
  Table(StateStore& store, char tag) : store_(store), tag_(tag) {}

  const Value* find(const Key& key) {
    const Row& row = load(key).second;
    return row.value ? &*row.value : nullptr;
  }

  Value* edit(const Key& key) {
    Slot& slot = load(key);
    if (!slot.second.value) return nullptr;
    return &*touch(slot).value;
  }

  /// A row that other rows refer to, and that must therefore exist.
  const Value& at(const Key& key) { return present(find(key)); }
  Value& edit_at(const Key& key) { return present(edit(key)); }

  /// As `at`, but adds nothing to the cache.
  Value copy_of(const Key& key) {
    if (rows_.contains(key)) return at(key);
    auto bytes = store_.get(stored_key(key));
    return value_of(std::move(present(bytes ? &*bytes : nullptr)));
  }

  /// The key must be absent.
  Value& insert(const Key& key, Value value) {
    return touch(*rows_.try_emplace(key).first).value.emplace(std::move(value));
  }

  /// The key must be present.
  void erase(const Key& key) {
    const auto [slot, unread] = rows_.try_emplace(key);
    slot->second.stored |= unread;
    touch(*slot).value.reset();
  }

  /// Visits stored values, from `first` on, until `visit` returns false. Flush before.
  template <class Visit>
  void scan(const Key& first, const Visit& visit) {
    store_.scan(std::string{stored_key(first)}, std::string(1, static_cast<char>(tag_ + 1)),
                StateStore::Direction::forward,
                [&](std::string_view, std::string_view bytes) { return visit(value_of(bytes)); });
  }

  /// Hands every change to the store. The cache keeps a bounded number of the rows that have been
  /// used since the last flush and that `worth_keeping` accepts.
  void flush(bool (*worth_keeping)(const Value&) = nullptr) {
    std::string bytes;
    for (Slot* slot : dirty_) {
      if (std::optional<Value>& value = slot->second.value; value) {
        if constexpr (is_raw) {
          store_.adopt(stored_key(slot->first), std::move(*value));
          value.reset();
        } else {
          bytes.clear();
          encode_to(bytes, *value);
          store_.put(stored_key(slot->first), bytes);
        }
      } else if (slot->second.stored) {
        store_.erase(stored_key(slot->first));
      }
    }
    dirty_.clear();
    kept_rows_ = 0;
    for (auto slot = rows_.begin(); slot != rows_.end();) {
      Row& row = slot->second;
      if (row.used && row.value && kept_rows_ < max_kept_rows && worth_keeping != nullptr &&
          worth_keeping(*row.value)) {
        row.stored = true;
        row.dirty = row.used = false;
        ++kept_rows_;
        ++slot;
      } else {
        slot = rows_.erase(slot);
      }
    }
    loaded_bytes_ = 0;
  }

  /// About how much the cache has grown since, without what commands have put into its rows.
  [[nodiscard]] std::size_t weight() const {
    return (rows_.size() - kept_rows_) * sizeof(Slot) + loaded_bytes_;
  }

 private:
  static constexpr std::size_t max_kept_rows = 4096;
  static constexpr bool is_raw = std::is_same_v<Value, std::string>;

  struct Row {
    std::optional<Value> value;
    bool stored = false;
    bool dirty = false;
    bool used = true;
  };
  using Slot = std::pair<const Key, Row>;

  template <class Bytes>
  static Value value_of(Bytes&& bytes) {
    if constexpr (is_raw) {
      return Value{std::forward<Bytes>(bytes)};
    } else {
      return decode_stored<Value>(bytes);
    }
  }

  Slot& load(const Key& key) {
    const auto [slot, unread] = rows_.try_emplace(key);
    slot->second.used = true;
    if (!unread) return *slot;
    if (auto bytes = store_.get(stored_key(key))) {
      loaded_bytes_ += bytes->size();
      slot->second = {.value = value_of(std::move(*bytes)), .stored = true};
    }
    return *slot;
  }

  Row& touch(Slot& slot) {
    if (!std::exchange(slot.second.dirty, true)) dirty_.push_back(&slot);
    return slot.second;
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
  std::unordered_map<Key, Row> rows_;
  std::vector<Slot*> dirty_;
  std::size_t kept_rows_ = 0;
  std::size_t loaded_bytes_ = 0;
  std::string key_;
};

}  // namespace muster::runtime
