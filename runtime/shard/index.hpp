#pragma once

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <compare>
#include <cstdint>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "runtime/shard/state_store.hpp"

namespace muster::runtime {

struct IndexKey {
  std::uint64_t group = 0;
  std::uint64_t order = 0;
  std::uint64_t item = 0;

  auto operator<=>(const IndexKey&) const = default;
};

/// An ordered set in a `StateStore`, for groups of keys that are consumed from the front.
///
/// A key that comes and goes between two flushes never reaches the store. The others leave
/// tombstones, which a seek from the start of the group would have to walk. So each group in use
/// has a window that holds its first stored keys, and the store is only read beyond the window.
class Index {
 public:
  Index(StateStore& store, char tag) : store_(store), tag_(tag) {}

  /// The key must be absent.
  void insert(const IndexKey& key);
  /// The key must be present.
  void erase(const IndexKey& key);

  /// Says that a group has never been used, which saves reading the store for it. Returns it.
  std::uint64_t open(std::uint64_t group);
  /// Says that a group is empty and will not be used again.
  void close(std::uint64_t group) { windows_.erase(group); }

  std::optional<IndexKey> first(std::uint64_t group);
  /// The first key of a group that other rows say is not empty.
  IndexKey front(std::uint64_t group);
  /// Up to `count` keys of a group, ascending, whose order is at least `from`.
  std::vector<IndexKey> read(std::uint64_t group, std::uint64_t from, std::size_t count);
  /// The last `count` keys of a group, descending.
  std::vector<IndexKey> read_last(std::uint64_t group, std::size_t count);

  /// Hands every change to the store.
  void flush();
  /// About how much memory a flush would free.
  [[nodiscard]] std::size_t weight() const;

 private:
  using Keys = std::set<IndexKey>;

  /// Holds every stored key of a group that is below `end` and has not been erased.
  struct Window {
    Keys keys;
    IndexKey end;
  };

  [[nodiscard]] const Keys& inserted_in(std::uint64_t group) const;
  static void admit(Window& window, Keys& keys);
  void widen(std::uint64_t group, Window& window);
  std::vector<IndexKey> read_stored(const IndexKey& begin, StateStore::Direction direction,
                                    std::size_t count);
  std::string_view stored_key(const IndexKey& key);

  StateStore& store_;
  char tag_;
  // By group, since each changes at its ends.
  boost::unordered_flat_map<std::uint64_t, Keys> inserted_;
  std::size_t inserted_keys_ = 0;
  Keys erased_;  // Of the stored keys. One that came back is in `inserted_` too.
  boost::unordered_flat_map<std::uint64_t, Window> windows_;
  std::size_t window_growth_ = 0;  // Since the last flush.
  std::array<char, 25> key_{};
};

}  // namespace muster::runtime
