#include "protocol/operations/topic_replies.hpp"

namespace muster::protocol {
namespace {

using runtime::PartitionInfo;
using runtime::Seat;
using runtime::TopicInfo;

std::uint64_t sum_over(const auto& items, auto amount_of) {
  std::uint64_t sum = 0;
  for (const auto& item : items) sum += amount_of(item);
  return sum;
}

/// A reply that is still being read, or described, may not have it.
PartitionInfo partition_of(const TopicInfo& topic, const Seat& seat) {
  return seat.partition < topic.partitions.size() ? topic.partitions[seat.partition]
                                                  : PartitionInfo{};
}

}  // namespace

TopicReport report_of(TopicInfo topic) {
  TopicReport report{std::move(topic)};
  for (const runtime::GroupInfo& group : report.topic.groups) {
    report.missed[group.name] = sum_over(group.seats, [&report](const Seat& seat) {
      return missed_by(seat, partition_of(report.topic, seat));
    });
  }
  return report;
}

std::uint64_t seat_lag(const TopicInfo& topic, const Seat& seat) {
  return lag_of(seat, partition_of(topic, seat));
}

std::uint64_t group_lag(const TopicInfo& topic, const runtime::GroupInfo& group) {
  return sum_over(group.seats, [&topic](const Seat& seat) { return seat_lag(topic, seat); });
}

std::uint64_t records_in(const TopicInfo& topic) {
  return sum_over(topic.partitions, [](const auto& each) { return each.end - each.earliest; });
}

std::uint64_t bytes_in(const TopicInfo& topic) {
  return sum_over(topic.partitions, [](const auto& each) { return each.bytes; });
}

void reply_record(ReplyVisitor& out, TopicRecord& record) {
  out.tuple();
  out.field("partition", record.partition);
  out.field("offset", record.offset);
  out.text_or_null("key", record.key);
  out.payload("body", record.body);
  out.field("time-ms", record.time);
}

void reply_records(ReplyVisitor& out, runtime::Records& records) {
  if (!out.reads() && !out.describes()) {
    out.open_list("records", count_records(records));
    each_record(records,
                [&out](TopicRecord record) { out.item([&] { reply_record(out, record); }); });
    return out.close_list();
  }
  std::vector<TopicRecord> all;
  out.list("records", all, reply_record);
  std::vector<runtime::RecordRun>& runs = records.runs;
  for (const TopicRecord& record : all) {
    if (runs.empty() || runs.back().partition != record.partition ||
        runs.back().first + runs.back().count != record.offset) {
      runs.push_back({.partition = record.partition, .first = record.offset});
    }
    runtime::pack_record(runs.back().packed, {record.key, record.body, record.time});
    ++runs.back().count;
  }
}

void reply_group(ReplyVisitor& out, TopicReport& report, runtime::GroupInfo& group) {
  out.record();
  out.field("name", group.name);
  out.field("generation", group.generation);
  out.field("lag", group_lag(report.topic, group));
  out.field("missed", report.missed[group.name]);
  out.list("members", group.members);
  out.list("positions", group.seats, [&report](ReplyVisitor& item, Seat& seat) {
    item.record();
    item.field("partition", seat.partition);
    item.text_or_null("holder", seat.holder);
    item.field("committed", seat.committed);
    item.field("lag", seat_lag(report.topic, seat));
  });
}

void reply_topic(ReplyVisitor& out, TopicReport& report) {
  TopicInfo& topic = report.topic;
  out.record();
  out.field("name", topic.name);
  for (auto& [name, value] : describe_topic(topic.settings)) {
    auto number = runtime::parse_number(value);
    number ? out.setting(name, *number, topic.settings) : out.setting(name, value, topic.settings);
  }
  out.field("records", records_in(topic));
  out.field("bytes", bytes_in(topic));
  out.list("offsets", topic.partitions, [](ReplyVisitor& item, PartitionInfo& partition) {
    item.record();
    item.field("partition", partition.partition);
    item.field("earliest", partition.earliest);
    item.field("end", partition.end);
    item.field("bytes", partition.bytes);
  });
  out.list("subscriptions", topic.subscriptions, [](ReplyVisitor& item, auto& subscription) {
    item.record();
    item.field("queue", subscription.queue);
    item.field("lag", subscription.lag);
    std::string filter = *subscription.filter;
    item.text_or_null("filter", filter);
    if (item.reads() && !filter.empty()) subscription.filter = filter;
  });
  out.list("groups", topic.groups, [&report](ReplyVisitor& item, runtime::GroupInfo& group) {
    reply_group(item, report, group);
  });
  bool is_declared = static_cast<bool>(topic.declared);
  if (out.has(is_declared)) out.field("sns", is_declared, {.sometimes = true});
  if (out.reads() && is_declared) topic.declared.edit();
}

}  // namespace muster::protocol
