#include "runtime/model/topic.hpp"

#include <algorithm>

#include "runtime/model/filter/filter.hpp"
#include "runtime/model/limits.hpp"
#include "runtime/model/queue.hpp"
#include "runtime/model/text.hpp"
#include "runtime/model/validator.hpp"

namespace muster::runtime {
namespace {

class TopicRules : public Validator {
 public:
  void operator()(const AddRecord& record) {
    topic(record.topic);
    at_most("the key", record.key.size(), limits::name_bytes);
    at_most("the name for DEDUP", record.dedup.size(), limits::name_bytes);
    at_most("the batch", record.more_bodies.size() + 1, limits::records_per_batch, "records");
    at_most("the group", record.message->group.size(), limits::name_bytes);
    std::size_t bytes = record.body.size() + record.message->weight();
    for (const std::string& body : record.more_bodies) bytes += body.size() + record.key.size();
    at_most(record.more_bodies.empty() ? "the body" : "the batch", bytes, limits::body_bytes);
    require(record.partitions <= limits::partitions &&
                record.partition < std::max<PartitionId>(record.partitions, 1),
            "no such partition");
  }

  void operator()(const OpenTopic& open) { topic(open.topic); }
  void operator()(const DropTopic& drop) { topic(drop.topic); }

  void operator()(const ConfigureTopic& configure) {
    topic(configure.topic);
    settings(configure.change);
  }

  void operator()(const Subscribe& subscribe) {
    topic(subscribe.topic);
    at_most("the queue name", subscribe.queue.size(), limits::name_bytes);
    at_most("the topic's ARN", subscribe.delivery->topic_arn.size(), limits::name_bytes);
    at_most("the dead-letter queue", subscribe.delivery->dead_letters->size(), limits::name_bytes);
    if (auto filter = Filter::parse(*subscribe.filter); !filter) refuse(filter.error());
  }

  void operator()(const DeclareTopic& declare) {
    topic(declare.topic);
    require(declare.action <= DeclareTopic::Action::remove, "unknown action");
  }

  void operator()(const Unsubscribe& unsubscribe) { topic(unsubscribe.topic); }

  void operator()(const TopicCopy& copy) {
    topic(copy.topic);
    settings(copy.settings);
    require(copy.deletions->partitions <= limits::partitions, "no such partition");
    at_most("the topic", copy.subscriptions.size(), limits::subscriptions, "subscriptions");
    for (const Subscription& each : copy.subscriptions)
      (*this)(Subscribe{copy.topic, each.queue, each.from_earliest, each.delivery});
  }

  void operator()(const JoinGroup& join) {
    member(join);
    positive("the lease", join.lease);
  }

  void operator()(const LeaveGroup& leave) { member(leave); }

  void operator()(const CommitOffset& commit) {
    member(commit);
    require(commit.why <= CommitOffset::Why::missed, "unknown kind of commit");
  }

  void operator()(const SeekGroup& seek) {
    group(seek);
    start(seek.to);
    require(seek.to.at != Start::At::offset || seek.partition, "an offset needs its partition");
  }

  void operator()(const DeleteGroup& deletion) { group(deletion); }

  void operator()(const ReadRecords& read) {
    topic(read.topic);
    start(read.start);
    require(read.count > 0, "COUNT must be at least 1");
  }

  void operator()(const PollGroup& poll) {
    (*this)(poll.join);
    require(poll.count > 0, "COUNT must be at least 1");
  }

 private:
  void settings(const TopicSettings& settings) {
    require(settings.width() >= 1 && settings.width() <= limits::partitions,
            "partitions must be from 1 to 256");
    duration("the retention", settings.retention);
    positive("the dedup-window", settings.dedup_window);
  }

  void start(const Start& start) { require(start.at <= Start::At::time, "unknown start"); }
  void topic(const std::string& text) { name("the topic name", text); }

  template <class Command>
  void group(const Command& command) {
    topic(command.topic);
    name("the group's name", command.group);
  }

  template <class Command>
  void member(const Command& command) {
    group(command);
    name("the member's name", command.member);
  }
};

template <class Request>
std::optional<Error> check_topic_request(const Request& request) {
  TopicRules rules;
  std::visit([&](const auto& each) { rules(each); }, request);
  return std::move(rules).first_error();
}

}  // namespace

void place_record(AddRecord& record, PartitionId partitions, std::uint64_t turn) {
  // A retry must come to the partition that knows its name.
  const std::string& affinity = record.key.empty() ? record.dedup : record.key;
  record.partitions = partitions;
  record.partition = affinity.empty() ? static_cast<PartitionId>(turn % partitions)
                                      : part_of_key(affinity, partitions);
}

Millis lease_slack(Millis lease) { return std::clamp(lease / 4, Millis{1}, Millis{5000}); }

std::uint64_t lag_of(const Seat& seat, const PartitionInfo& partition) {
  return partition.end - std::clamp(seat.committed.value_or(0), partition.earliest, partition.end);
}

std::uint64_t missed_by(const Seat& seat, const PartitionInfo& partition) {
  const Offset next = seat.committed.value_or(partition.earliest);
  return seat.missed + partition.earliest - std::min(next, partition.earliest);
}

std::optional<Error> parse_setting(TopicSettings& settings, std::string_view name,
                                   std::string_view value) {
  const auto unless = [&](bool understood, std::string_view expected) -> std::optional<Error> {
    if (understood) return std::nullopt;
    return Error{ErrorCode::invalid, std::string{name}.append(" must be ").append(expected) +
                                         ", not '" + printable(value) + "'"};
  };
  if (equal_ignoring_case(name, "partitions")) {
    const std::uint64_t count = parse_number(value).value_or(0);
    settings.partitions = static_cast<PartitionId>(count);
    return unless(count >= 1 && count <= limits::partitions, "a whole number from 1 to 256");
  }
  if (equal_ignoring_case(name, "retention")) {
    settings.retention = equal_ignoring_case(value, "forever") ? Millis{0} : parse_duration(value);
    return unless(settings.retention.has_value(), "a duration such as 30s, 2h or 7d, or forever");
  }
  if (equal_ignoring_case(name, "retention-bytes")) {
    settings.retention_bytes = parse_number(value);
    return unless(settings.retention_bytes.has_value(), "a whole number, or 0 for no limit");
  }
  if (equal_ignoring_case(name, "dedup-window")) {
    settings.dedup_window = parse_duration(value);
    return unless(settings.dedup_window.has_value(), "a duration such as 30s, 2h or 7d");
  }
  return Error{ErrorCode::invalid,
               "unknown topic setting '" + printable(name) +
                   "'; the settings are partitions, retention, retention-bytes, dedup-window"};
}

std::vector<std::pair<std::string_view, std::string>> describe_topic(
    const TopicSettings& settings) {
  const Millis retention = settings.retention.value_or(defaults::topic_retention);
  return {
      {"partitions", std::to_string(settings.width())},
      {"retention", retention == Millis{0} ? "forever" : format_duration(retention)},
      {"retention-bytes", std::to_string(settings.retention_bytes.value_or(0))},
      {"dedup-window", format_duration(settings.dedup_window.value_or(defaults::dedup_window))}};
}

std::optional<Error> check_topic(const TopicCommand& command) {
  return check_topic_request(command);
}

std::optional<Error> check_topic_fetch(const TopicFetch& fetch) {
  return check_topic_request(fetch);
}

std::optional<Error> check_record(const AddRecord& record) {
  TopicRules rules;
  rules(record);
  return std::move(rules).first_error();
}

Error no_partition_error(std::string_view topic, PartitionId partition, PartitionId partitions) {
  return {ErrorCode::invalid, "there is no partition " + std::to_string(partition) + ": topic '" +
                                  printable(topic) + "' has " + std::to_string(partitions) +
                                  ", numbered from 0"};
}

const std::string& topic_of(const TopicCommand& command) {
  return std::visit([](const auto& each) -> const std::string& { return each.topic; }, command);
}

const std::string& topic_of_fetch(const TopicFetch& fetch) {
  const auto* poll = std::get_if<PollGroup>(&fetch);
  return poll != nullptr ? poll->join.topic : std::get<ReadRecords>(fetch).topic;
}

}  // namespace muster::runtime
