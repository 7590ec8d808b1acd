#pragma once

#include <cstdint>
#include <string>

#include "runtime/shard/index.hpp"
#include "runtime/shard/table.hpp"
#include "runtime/shard/topics/rows.hpp"
#include "runtime/shard/topics/segments.hpp"

namespace muster::runtime {

/// The part of a shard's state that holds its topics.
class TopicTables {
 public:
  explicit TopicTables(StateStore& store);

  void flush();
  [[nodiscard]] std::size_t weight() const;

  const TopicRow* find(const std::string& name);

  Table<std::uint64_t, TopicRow> rows;
  Table<std::string, std::uint64_t> numbers;
  Table<std::uint64_t, PartitionRow> partitions;
  Table<std::uint64_t, GroupRow> groups;
  Table<std::string, Offset> dedup_names;        ///< By a partition's number, then the name.
  Table<std::uint64_t, std::string> dedup_keys;  ///< Of those rows, by their timers' subjects.
  Index awaited_letters;                         ///< Shard, a feed's last letter to it, partition.
  Segments segments;
};

}  // namespace muster::runtime
