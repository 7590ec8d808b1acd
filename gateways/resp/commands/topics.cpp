// The commands of topics, their subscriptions and their consumer groups.

#include <array>

#include "gateways/resp/table.hpp"
#include "runtime/model/overloaded.hpp"
#include "runtime/model/packed_records.hpp"
#include "runtime/model/text.hpp"

namespace muster::resp {
namespace {

using namespace runtime;

/// A format for `ask`, out of one that takes the one topic's reply that the operation has.
template <class Expected, class Format>
auto expecting(Format format) {
  return [format = std::move(format)](Response& response, const TopicReply& reply) {
    if (const auto* expected = std::get_if<Expected>(&reply)) return format(response, *expected);
    response.out.error("UNKNOWN", "the node gave a reply of the wrong type");
  };
}

std::string read_topic(Arguments& arguments) { return std::string{arguments.text("the topic")}; }

/// Reads `topic group member`.
template <class Request>
Request read_member(Arguments& arguments) {
  return {read_topic(arguments), std::string{arguments.text("the group")},
          std::string{arguments.text("the member")}};
}

PartitionId read_partition(Arguments& arguments) {
  return static_cast<PartitionId>(
      arguments.number("the partition", 0, runtime::limits::partitions - 1));
}

/// Reads EARLIEST, LATEST or TIME, whose time may also be a record's, in milliseconds.
std::optional<Start> accept_start(Arguments& arguments) {
  if (arguments.accept("EARLIEST")) return Start{.at = Start::At::earliest};
  if (arguments.accept("LATEST")) return Start{.at = Start::At::latest};
  if (!arguments.accept("TIME")) return std::nullopt;
  constexpr std::uint64_t latest = std::chrono::floor<Millis>(last_time.time_since_epoch()).count();
  const auto millis = arguments.accept_number();
  return Start{
      .at = Start::At::time,
      .time = millis ? WallTime{Millis{std::min(*millis, latest)}} : arguments.time("TIME")};
}

template <class Request>
bool accept_fetch_option(Arguments& arguments, Request& fetch) {
  if (arguments.accept("COUNT")) {
    fetch.count = arguments.count("COUNT");
  } else if (arguments.accept("TIMEOUT")) {
    fetch.wait = arguments.timeout("TIMEOUT");
  } else {
    return false;
  }
  return true;
}

bool accept_record_option(Arguments& arguments, AddRecord& record) {
  if (arguments.accept("KEY")) {
    record.key = arguments.text("KEY");
  } else if (arguments.accept("DEDUP")) {
    record.dedup = arguments.name("DEDUP");
  } else {
    return false;
  }
  return true;
}

void write_records(Writer& out, const Records& records) {
  out.array(count_records(records));
  for (const RecordRun& run : records.runs) {
    for_each_record(run, [&](Offset offset, const RecordView& record) {
      out.array(5);
      out.integer(run.partition);
      out.integer(offset);
      record.key.empty() ? out.null_bulk() : out.bulk(record.key);
      out.bulk(record.body);
      out.integer(record.wall.count());
    });
  }
}

Plan append(AddRecord&& record) {
  return ask(Command{TopicCommand{std::move(record)}},
             expecting<RecordAdded>([](Response& response, const RecordAdded& added) {
               response.out.array(2);
               response.out.integer(added.partition);
               response.out.integer(added.offset);
             }));
}

Plan add_record(Arguments& arguments, const Host& /*host*/) {
  AddRecord record{read_topic(arguments), std::string{arguments.text("the body")}};
  while (accept_record_option(arguments, record)) continue;
  return append(std::move(record));
}

Plan add_batch(Arguments& arguments, const Host& /*host*/) {
  AddRecord record{read_topic(arguments)};
  while (accept_record_option(arguments, record)) continue;
  if (!arguments.accept("BODIES")) arguments.refuse("TBATCH needs BODIES and at least one body");
  record.body = arguments.text("BODIES");
  record.more_bodies.reserve(arguments.left());
  while (arguments.more()) record.more_bodies.emplace_back(arguments.text("BODIES"));
  return append(std::move(record));
}

Plan read_records(Arguments& arguments, const Host& /*host*/) {
  ReadRecords read{read_topic(arguments), read_partition(arguments)};
  const auto start = accept_start(arguments);
  read.start = start ? *start : Start{.offset = arguments.number("the offset")};
  while (accept_fetch_option(arguments, read)) continue;
  return ask(TopicFetch{std::move(read)},
             expecting<Records>([](Response& response, const Records& records) {
               write_records(response.out, records);
             }));
}

Plan poll_group(Arguments& arguments, const Host& /*host*/) {
  PollGroup poll{read_member<JoinGroup>(arguments)};
  bool rewind = false;
  while (arguments.more()) {
    if (arguments.accept("LEASE")) {
      poll.join.lease = arguments.duration("LEASE");
    } else if (arguments.accept("REWIND")) {
      rewind = true;
    } else if (!accept_fetch_option(arguments, poll)) {
      arguments.refuse_unknown();
    }
  }
  auto format = [member = poll.join](Response& response, const Records& records) {
    response.client.polls.remember(member, records.progress);
    response.out.array(2);
    response.out.integer(records.progress.generation);
    write_records(response.out, records);
  };
  Plan plan = ask(TopicFetch{std::move(poll)}, expecting<Records>(std::move(format)));
  plan.prepare = [](Client& client, Operation& operation) {
    auto& next = std::get<PollGroup>(std::get<TopicFetch>(operation));
    next.progress = client.polls.recall(next.join);
  };
  if (rewind) {
    plan.prepare = [](Client& client, Operation& operation) {
      client.polls.remember(std::get<PollGroup>(std::get<TopicFetch>(operation)).join, {});
    };
  }
  return plan;
}

Plan join_group(Arguments& arguments, const Host& /*host*/) {
  auto join = read_member<JoinGroup>(arguments);
  if (arguments.accept("LEASE")) join.lease = arguments.duration("LEASE");
  return ask(Command{TopicCommand{std::move(join)}},
             expecting<Assignment>([](Response& response, const Assignment& assignment) {
               response.out.array(2);
               response.out.integer(assignment.generation);
               response.out.array(assignment.seats.size());
               for (const Seat& seat : assignment.seats) response.out.integer(seat.partition);
             }));
}

Plan leave_group(Arguments& arguments, const Host& /*host*/) {
  return ask(Command{TopicCommand{read_member<LeaveGroup>(arguments)}}, as_ok);
}

Plan commit_offset(Arguments& arguments, const Host& /*host*/) {
  auto commit = read_member<CommitOffset>(arguments);
  commit.generation = arguments.number("the generation");
  commit.partition = read_partition(arguments);
  commit.next = arguments.number("the offset");
  return ask(Command{TopicCommand{std::move(commit)}}, as_ok);
}

Plan seek_group(Arguments& arguments, const Host& /*host*/) {
  SeekGroup seek{read_topic(arguments), std::string{arguments.text("the group")}};
  if (arguments.accept("OFFSET")) {
    seek.partition = read_partition(arguments);
    seek.to.offset = arguments.number("the offset");
  } else if (const auto start = accept_start(arguments)) {
    seek.to = *start;
  } else {
    arguments.refuse("TSEEK needs EARLIEST, LATEST, TIME time, or OFFSET partition offset");
  }
  return by_itself(ask(Command{TopicCommand{std::move(seek)}}, as_ok));
}

Plan delete_group(Arguments& arguments, const Host& /*host*/) {
  DeleteGroup deletion{read_topic(arguments), std::string{arguments.text("the group")}};
  return ask(Command{TopicCommand{std::move(deletion)}}, as_count);
}

Plan subscribe_queue(Arguments& arguments, const Host& /*host*/) {
  Subscribe subscribe{read_topic(arguments), std::string{arguments.text("the queue")}};
  if (arguments.accept("FROM")) {
    const std::string_view word = arguments.text("FROM");
    subscribe.from_earliest = equal_ignoring_case(word, "EARLIEST");
    if (!subscribe.from_earliest && !equal_ignoring_case(word, "LATEST"))
      arguments.refuse_value("FROM", "EARLIEST or LATEST");
  }
  return by_itself(ask(Command{TopicCommand{std::move(subscribe)}}, as_ok));
}

Plan unsubscribe_queue(Arguments& arguments, const Host& /*host*/) {
  Unsubscribe unsubscribe{read_topic(arguments), std::string{arguments.text("the queue")}};
  return by_itself(ask(Command{TopicCommand{std::move(unsubscribe)}}, as_ok));
}

void write_group(Writer& out, const TopicInfo& topic, const GroupInfo& group) {
  std::uint64_t lag = 0;
  std::uint64_t missed = 0;
  for (const Seat& seat : group.seats) {
    lag += lag_of(seat, topic.partitions.at(seat.partition));
    missed += missed_by(seat, topic.partitions.at(seat.partition));
  }
  out.array(12);
  out.field("name", group.name);
  out.field("generation", group.generation);
  out.field("lag", lag);
  out.field("missed", missed);
  out.bulk("members");
  out.array(group.members.size());
  for (const std::string& member : group.members) out.bulk(member);
  out.bulk("positions");
  out.array(group.seats.size());
  for (const Seat& seat : group.seats) {
    out.array(8);
    out.field("partition", seat.partition);
    out.bulk("holder");
    seat.holder.empty() ? out.null_bulk() : out.bulk(seat.holder);
    out.bulk("committed");
    seat.committed ? out.integer(*seat.committed) : out.null_bulk();
    out.field("lag", lag_of(seat, topic.partitions.at(seat.partition)));
  }
}

void write_topic(Writer& out, const TopicInfo& topic) {
  std::uint64_t records = 0;
  std::uint64_t bytes = 0;
  for (const PartitionInfo& partition : topic.partitions) {
    records += partition.end - partition.earliest;
    bytes += partition.bytes;
  }
  const auto settings = describe_topic(topic.settings);
  out.array(2 * (settings.size() + 6));
  out.field("name", topic.name);
  for (const auto& [name, value] : settings) {
    const auto number = parse_number(value);
    number ? out.field(name, *number) : out.field(name, value);
  }
  out.field("records", records);
  out.field("bytes", bytes);
  out.bulk("offsets");
  out.array(topic.partitions.size());
  for (const PartitionInfo& partition : topic.partitions) {
    out.array(8);
    out.field("partition", partition.partition);
    out.field("earliest", partition.earliest);
    out.field("end", partition.end);
    out.field("bytes", partition.bytes);
  }
  out.bulk("subscriptions");
  out.array(topic.subscriptions.size());
  for (const SubscriptionInfo& subscription : topic.subscriptions) {
    out.array(4);
    out.field("queue", subscription.queue);
    out.field("lag", subscription.lag);
  }
  out.bulk("groups");
  out.array(topic.groups.size());
  for (const GroupInfo& group : topic.groups) write_group(out, topic, group);
}

void write_topic_settings(Writer& out, const TopicSettings& settings) {
  const auto pairs = describe_topic(settings);
  out.array(2 * pairs.size());
  for (const auto& [name, value] : pairs) out.field(name, value);
}

Plan topic_statistics(Arguments& arguments, const Host& /*host*/) {
  return ask(Query{TopicQuery{ShowTopic{read_topic(arguments)}}},
             Overloaded{[](Response& response, Nothing) { response.out.null_array(); },
                        expecting<TopicInfo>([](Response& response, const TopicInfo& topic) {
                          write_topic(response.out, topic);
                        })});
}

Plan configure_topic(Arguments& arguments, const Host& /*host*/) {
  ConfigureTopic configure{read_topic(arguments)};
  if (!arguments.more()) {
    return ask(
        Query{TopicQuery{ShowTopic{std::move(configure.topic), false}}},
        Overloaded{[](Response& response, Nothing) { write_topic_settings(response.out, {}); },
                   expecting<TopicInfo>([](Response& response, const TopicInfo& topic) {
                     write_topic_settings(response.out, topic.settings);
                   })});
  }
  while (arguments.more()) {
    const std::string_view name = arguments.text("the setting");
    const std::string_view value = arguments.text(clip(name, 80));
    if (auto error = parse_setting(configure.change, name, value))
      arguments.refuse(std::move(*error));
  }
  return by_itself(ask(Command{TopicCommand{std::move(configure)}}, as_ok));
}

Plan list_topics(Arguments& arguments, const Host& /*host*/) {
  ScanTopics scan{arguments.accept_number().value_or(0)};
  if (arguments.accept("COUNT")) scan.count = arguments.count("COUNT");
  return ask(Query{TopicQuery{scan}},
             expecting<TopicPage>([](Response& response, const TopicPage& page) {
               response.out.array(2);
               response.out.bulk(std::to_string(page.cursor));
               response.out.array(page.topics.size());
               for (const std::string& topic : page.topics) response.out.bulk(topic);
             }));
}

constexpr auto topic_rows = std::to_array<CommandSpec>({
    {"TADD", 2, any, add_record, "topic body [KEY k] [DEDUP k]", "Append a record"},
    {"TBATCH", 3, any, add_batch, "topic [KEY k] [DEDUP k] BODIES body...",
     "Append records to one partition, all or none"},
    {"TREAD", 3, any, read_records,
     "topic partition offset|EARLIEST|LATEST|TIME time [COUNT n] [TIMEOUT ms]",
     "Read a partition's records"},
    {"TPOLL", 3, any, poll_group, "topic group member [COUNT n] [TIMEOUT ms] [LEASE d] [REWIND]",
     "Read the next records of the partitions that a member holds"},
    {"TCOMMIT", 6, 6, commit_offset, "topic group member generation partition offset",
     "Record where a group goes on"},
    {"TJOIN", 3, 5, join_group, "topic group member [LEASE d]",
     "Join a group, or renew a member's lease, without reading"},
    {"TLEAVE", 3, 3, leave_group, "topic group member", "Give up a member's partitions"},
    {"TSEEK", 3, 5, seek_group, "topic group EARLIEST|LATEST|TIME time|OFFSET partition n",
     "Move a group"},
    {"TDELGROUP", 2, 2, delete_group, "topic group", "Forget a group"},
    {"TSUBSCRIBE", 2, 4, subscribe_queue, "topic queue [FROM EARLIEST|LATEST]",
     "Make a job of each record"},
    {"TUNSUBSCRIBE", 2, 2, unsubscribe_queue, "topic queue", "End a subscription"},
    {"TCONFIG", 1, any, configure_topic, "topic [name value]...",
     "Read or change a topic's settings"},
    {"TSTAT", 1, 1, topic_statistics, "topic",
     "Describe a topic, its subscriptions and its groups"},
    {"TSCAN", 0, 3, list_topics, "[cursor] [COUNT n]", "List topics"},
});

}  // namespace

constexpr CommandGroup topic_commands{"topics", topic_rows};

}  // namespace muster::resp
