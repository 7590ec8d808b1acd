#pragma once

// The larger replies of the operations on topics.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "protocol/reply_visitor.hpp"
#include "runtime/model/packed_records.hpp"

namespace muster::protocol {

/// One record of a reply, within bytes that someone else owns.
struct TopicRecord {
  runtime::PartitionId partition = 0;
  runtime::Offset offset = 0;
  std::string_view key;
  std::string_view body;
  runtime::Millis time{0};  ///< Since 1970.
};

/// Calls `visit(record)` for each, in order.
void each_record(const runtime::Records& records, auto visit) {
  for (const runtime::RecordRun& run : records.runs) {
    for_each_record(run, [&](runtime::Offset offset, const runtime::RecordView& view) {
      visit(TopicRecord{run.partition, offset, view.key, view.body, view.wall});
    });
  }
}

struct TopicReport {
  runtime::TopicInfo topic;
  std::map<std::string, std::uint64_t> missed;  ///< The records that each group has missed.
};

TopicReport report_of(runtime::TopicInfo topic);
/// The records that a group has yet to commit: of one partition, or of all.
std::uint64_t seat_lag(const runtime::TopicInfo& topic, const runtime::Seat& seat);
std::uint64_t group_lag(const runtime::TopicInfo& topic, const runtime::GroupInfo& group);
/// What all its partitions hold.
std::uint64_t records_in(const runtime::TopicInfo& topic);
std::uint64_t bytes_in(const runtime::TopicInfo& topic);

void reply_record(ReplyVisitor& out, TopicRecord& record);
void reply_records(ReplyVisitor& out, runtime::Records& records);
void reply_topic(ReplyVisitor& out, TopicReport& report);
void reply_group(ReplyVisitor& out, TopicReport& report, runtime::GroupInfo& group);

}  // namespace muster::protocol
