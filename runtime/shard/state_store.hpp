#pragma once

#include <array>
#include <boost/endian/conversion.hpp>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace muster::runtime {

struct KeyValue {
  std::string key;
  std::string value;
};

class Snapshot {
 public:
  virtual ~Snapshot() = default;
  /// The next pairs, up to the one that brings them to `bytes`. Empty at the end.
  virtual std::vector<KeyValue> read(std::size_t bytes) = 0;
};

/// The ordered keys and values that hold one shard's state. Any call may throw `StorageFault`.
class StateStore {
 public:
  enum class Direction { forward, backward };
  /// Returns whether to go on.
  using Visitor = std::function<bool(std::string_view key, std::string_view value)>;

  virtual ~StateStore() = default;

  virtual std::optional<std::string> get(std::string_view key) = 0;
  /// Visits the keys from `begin` up to, but without, `end`.
  virtual void scan(std::string_view begin, std::string_view end, Direction direction,
                    const Visitor& visit) = 0;
  /// A forward scan of keys that will not be read again soon, and so are not worth caching.
  virtual void scan_once(std::string_view begin, std::string_view end, const Visitor& visit) {
    scan(begin, end, Direction::forward, visit);
  }

  /// Changes take effect together, at the next `commit`. A crash may undo the latest commits, but
  /// never part of one.
  virtual void put(std::string_view key, std::string_view value) = 0;
  /// A `put` that need not copy its value.
  virtual void adopt(std::string_view key, std::string&& value) { put(key, value); }
  virtual void erase(std::string_view key) = 0;
  virtual void commit() = 0;
  /// Whether the disk is behind. Commits and staged pairs never wait for it, but take memory until
  /// it has them, so the caller should make no more for now.
  virtual bool asks_to_wait() { return false; }

  /// What `get` would return after a crash.
  virtual std::optional<std::string> get_durable(std::string_view key) = 0;
  /// Asks that all commits become durable soon. It does not wait.
  virtual void start_flush() = 0;

  /// A view of the commits so far, which later ones do not change.
  virtual std::unique_ptr<Snapshot> open_snapshot() = 0;

  /// A snapshot from another replica is staged beside the live keys, starting from nothing.
  virtual void clear_staged() = 0;
  virtual void stage(const std::vector<KeyValue>& pairs) = 0;
  /// Replaces the live keys with the staged ones, and returns once that is durable.
  virtual void install_staged(std::uint64_t log_index) = 0;
  /// The `log_index` of the latest install, or zero.
  virtual std::uint64_t installed_index() = 0;
};

/// Writes a number as eight bytes, so that keys sort as their numbers do.
inline void write_key(char* bytes, std::uint64_t number) {
  boost::endian::store_big_u64(reinterpret_cast<unsigned char*>(bytes), number);
}

inline void append_key(std::string& key, std::uint64_t number) {
  std::array<char, 8> bytes{};
  write_key(bytes.data(), number);
  key.append(bytes.data(), bytes.size());
}

inline void append_key(std::string& key, std::string_view bytes) { key += bytes; }

/// Reads the number that `append_key` wrote at `offset`.
inline std::uint64_t key_number(std::string_view key, std::size_t offset) {
  std::uint64_t number = 0;
  for (const char byte : key.substr(offset, 8))
    number = number << 8 | static_cast<unsigned char>(byte);
  return number;
}

}  // namespace muster::runtime
