#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "runtime/model/tasks/journal.hpp"

namespace muster::detail {

/// The step under which a task keeps the version that it began with.
inline constexpr std::string_view version_step = "(version)";

/// Whether the entry gives its caller something to go on with.
[[nodiscard]] bool is_answer(const runtime::StepEntry& entry);

/// What one run of a handler knows of its task's steps: the entries that it has yet to ask for, and
/// the names that it has used. It does no I/O, and is not thread-safe.
class TaskRecord {
 public:
  /// The key of a step of that kind. Undos have names of their own.
  [[nodiscard]] static std::string key(std::string_view name, runtime::StepEntry::Kind kind);
  /// Why `entry` cannot serve a call of that kind, if it cannot.
  [[nodiscard]] static std::optional<std::string> conflict(const runtime::StepEntry& entry,
                                                           runtime::StepEntry::Kind kind);

  /// Takes an entry that an earlier run has left.
  void load(runtime::StepEntry entry);
  /// The cluster is too old to give a record, so each step must be looked up.
  void mark_absent() { absent_ = true; }
  [[nodiscard]] bool is_absent() const { return absent_; }

  /// False if the name is in use.
  [[nodiscard]] bool claim(const std::string& key) { return claimed_.insert(key).second; }
  /// The name may be used again. Its entry is gone from here, so it must then be looked up.
  void release(const std::string& key);
  [[nodiscard]] bool has_claims() const { return !claimed_.empty(); }

  /// Gives each entry once.
  [[nodiscard]] std::optional<runtime::StepEntry> take(const std::string& key);
  /// After `take` has given nothing: whether the shard may have an entry all the same.
  [[nodiscard]] bool needs_lookup(const std::string& key);

  void note_delivered(const runtime::StepEntry& entry);
  void note_delivered_bytes(std::size_t bytes) { bytes_ += bytes; }
  /// Whether earlier runs got further than this one has.
  [[nodiscard]] bool is_replaying() const { return delivered_order_ < loaded_order_; }
  /// Only a cluster that has records gives its answers an order.
  [[nodiscard]] bool has_orders() const { return loaded_order_ > 0 || delivered_order_ > 0; }
  /// Of the entries that are here, and of those that the handler was given and may still hold.
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  std::unordered_map<std::string, runtime::StepEntry> entries_;
  std::unordered_set<std::string> claimed_;
  std::unordered_set<std::string> released_;
  bool absent_ = false;
  std::uint64_t loaded_order_ = 0;
  std::uint64_t delivered_order_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace muster::detail
