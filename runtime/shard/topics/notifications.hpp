#pragma once

// What a subscription with a `Delivery` makes of a record: a message, raw or in SNS's envelope.

#include <string>

#include "runtime/model/command.hpp"
#include "runtime/model/packed_records.hpp"

namespace muster::runtime {

/// Appends a JSON string. These bytes become state, so no library's next version may change them.
void append_quoted(std::string& json, std::string_view text);

/// What a record carries beside its body.
Message message_in(const RecordView& record);

/// A record on its way to one subscription.
struct Publication {
  const TopicCopy& topic;
  const Subscription& subscription;
  PartitionId partition = 0;
  Offset offset = 0;
  RecordView record;
  FeatureLevel level = first_level;
};

/// `job` has the record's body.
void make_notification(FollowUp& job, Message message, const Publication& publication);

}  // namespace muster::runtime
