#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "runtime/model/topic.hpp"
#include "runtime/shard/state_store.hpp"

namespace muster::runtime {

/// Consecutive records of one partition, packed.
struct Segment {
  Offset first = 0;
  Offset end = 0;
  std::string_view packed;
};

/// The records of all partitions, in segments that never change. Only those that are not stored
/// yet are in memory, and reading the others caches nothing.
class Segments {
 public:
  Segments(StateStore& store, char tag) : store_(store), tag_(tag) {}

  /// It must follow the partition's last.
  void append(std::uint64_t partition, Offset first, Offset end, std::string packed);
  /// It must be the partition's first.
  void drop(std::uint64_t partition, Offset first, Offset end, std::size_t bytes);

  /// Visits the segments from the one that has `from`, which must not have been dropped. Returns
  /// false as soon as `visit` does, which must not use the state.
  bool read(std::uint64_t partition, Offset from, const std::function<bool(const Segment&)>& visit);

  /// Hands every change to the store.
  void flush();
  /// About how much memory, or disk, a flush would free.
  [[nodiscard]] std::size_t weight() const { return weight_; }

 private:
  /// Segments sort by their end, so that a forward seek finds the one that has an offset.
  [[nodiscard]] std::string key(std::uint64_t partition, Offset end, Offset first) const;

  StateStore& store_;
  char tag_;
  std::map<std::string, std::string> appended_;
  /// By partition: the keys of the stored segments that have been dropped, in order.
  std::map<std::uint64_t, std::vector<std::string>> dropped_;
  std::size_t weight_ = 0;
};

}  // namespace muster::runtime
