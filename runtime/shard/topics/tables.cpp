#include "runtime/shard/topics/tables.hpp"

#include "runtime/model/encoder.hpp"

namespace muster::runtime {

MUSTER_ENCODE(TopicRow);
MUSTER_ENCODE(PartitionRow);
MUSTER_ENCODE(GroupRow);

TopicTables::TopicTables(StateStore& store)
    : rows(store, 'T'),
      numbers(store, 'N'),
      partitions(store, 'P'),
      groups(store, 'G'),
      dedup_names(store, 'D'),
      dedup_keys(store, 'K'),
      awaited_letters(store, 'W'),
      segments(store, 'R') {}

void TopicTables::flush() {
  constexpr auto always = [](const auto& /*row*/) { return true; };
  rows.flush(always);
  numbers.flush(always);
  partitions.flush(always);
  groups.flush(always);
  dedup_names.flush();
  dedup_keys.flush();
  awaited_letters.flush();
  segments.flush();
}

std::size_t TopicTables::weight() const {
  return rows.weight() + numbers.weight() + partitions.weight() + groups.weight() +
         dedup_names.weight() + dedup_keys.weight() + awaited_letters.weight() + segments.weight();
}

const TopicRow* TopicTables::find(const std::string& name) {
  const std::uint64_t* number = numbers.find(name);
  return number != nullptr ? &rows.at(*number) : nullptr;
}

}  // namespace muster::runtime
