#pragma once

// What a subscription with a `Delivery` makes of a record: a message, raw or in SNS's envelope.

#include <string>

#include "runtime/model/command.hpp"
#include "runtime/model/packed_records.hpp"

namespace muster::runtime {

/// Appends a JSON string. These bytes become state, so no library's next version may change them.
void append_quoted(std::string& json, std::string_view text);

/// `job` has the record's body. `id` is from `record_message_id`.
void make_notification(FollowUp& job, const RecordView& record, const Delivery& delivery,
                       const std::string& id, Offset offset);

}  // namespace muster::runtime
