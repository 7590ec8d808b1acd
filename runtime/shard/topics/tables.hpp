#pragma once

#include <cstdint>
#include <string>

#include "runtime/shard/index.hpp"
#include "runtime/shard/table.hpp"
#include "runtime/shard/topics/filter_cache.hpp"
#include "runtime/shard/topics/rows.hpp"
#include "runtime/shard/topics/segments.hpp"

namespace muster::runtime {

/// The part of a shard's state that holds its topics.
struct TopicTables {
  StateStore& store;
  Table<std::uint64_t, TopicRow> rows{store, 'T', keep_all};
  Table<std::string, std::uint64_t> numbers{store, 'N', keep_all};
  Table<std::uint64_t, PartitionRow> partitions{store, 'P', keep_all};
  Table<std::uint64_t, GroupRow> groups{store, 'G', keep_all};
  Table<std::string, Offset> dedup_names{store, 'D'};  ///< By a partition's number, then the name.
  Table<std::uint64_t, std::string> dedup_keys{store, 'K'};  ///< Those keys, by their timers.
  Index awaited_letters{store, 'W'};  ///< Shard, a feed's last letter to it, partition.
  Segments segments{store, 'R'};
  FilterCache filters;

  const TopicRow* find(const std::string& name) {
    const std::uint64_t* number = numbers.find(name);
    return number != nullptr ? &rows.at(*number) : nullptr;
  }
};

}  // namespace muster::runtime
