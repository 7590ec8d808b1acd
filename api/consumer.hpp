#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "actors/broker.hpp"
#include "muster/supervisors/spec.hpp"
#include "muster/topic.hpp"
#include "runtime/model/packed_records.hpp"

namespace muster::detail {

struct ConsumerSettings {
  std::string topic;
  std::string group;
  std::string node;  ///< Begins each member's name, which so survives a restart.
  ConsumeOptions options;
  RecordHandler handler;
  bool takes_stop_token = false;
  std::shared_ptr<actors::Broker> broker;
  /// How many members have records in hand.
  std::shared_ptr<std::atomic<std::uint32_t>> busy = std::make_shared<std::atomic<std::uint32_t>>();
};

/// A node's members of one group, as a branch of its tree:
///
///   GROUP@TOPIC (one_for_one, with backoff)
///   └── member-N     polls and commits, while a `RecordThread` runs the handler
///
/// A handler's exception is its member's crash. The next life starts at the record that failed.
supervisors::ChildSpec consumer_spec(ConsumerSettings settings);

Record<Bytes> to_record(runtime::PartitionId partition, runtime::Offset offset,
                        const runtime::RecordView& record);

}  // namespace muster::detail
