#pragma once

// The records of one partition: appending them, and reading them back.

#include <functional>
#include <optional>
#include <string>

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

/// Returns the offset of the first. No record may have its DEDUP name.
Offset append_records(Turn& turn, PartitionRow& partition, const AddRecord& record);

std::optional<Offset> find_dedup_name(State& state, const PartitionRow& partition,
                                      const std::string& name);
void drop_record_name(Turn& turn, const IndexKey& timer);

/// Visits the segments from the one that has `from`, and then the tail, while `visit` says so.
void read_segments(State& state, const PartitionRow& partition, Offset from,
                   const std::function<bool(const Segment&)>& visit);

/// Up to `count` records, and no more than fit in `bytes` unless it is only one. There are none if
/// `start` is an offset that the partition does not have.
RecordRun read_run(State& state, const PartitionRow& partition, const Start& start,
                   std::uint32_t count, std::size_t bytes);

}  // namespace muster::runtime
