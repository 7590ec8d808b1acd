#include "protocol/operations/topics.hpp"

#include <array>

#include "protocol/table.hpp"

namespace muster::protocol {
namespace {

using runtime::Done;
using runtime::SeekGroup;
using runtime::Start;
using Partition = Number<0, runtime::PartitionId{runtime::limits::partitions - 1}>;

/// A time that may also be a record's, in milliseconds.
struct StartTime : Time {
  static Start read(Arguments& in, What /*what*/) {
    using runtime::Millis;
    constexpr std::uint64_t last =
        std::chrono::floor<Millis>(runtime::last_time.time_since_epoch()).count();
    const auto millis = in.accept_number();
    return {.at = Start::At::time,
            .time = millis ? runtime::WallTime{Millis{std::min(*millis, last)}} : in.time("TIME")};
  }
  static void spell(const Start& /*start*/, Spelling& /*out*/) {}
};

/// EARLIEST, LATEST, TIME time, or an offset.
struct StartingPoint : Text {
  static std::optional<Start> accept_named(Arguments& in) {
    if (in.accept("EARLIEST")) return Start{.at = Start::At::earliest};
    if (in.accept("LATEST")) return Start{.at = Start::At::latest};
    return in.accept("TIME") ? std::optional{StartTime::read(in, "")} : std::nullopt;
  }
  static Start read(Arguments& in, What what) {
    const auto named = accept_named(in);
    return named ? *named : Start{.offset = in.number(what)};
  }
  static void spell(const Start& start, Spelling& out) {
    if (start.at == Start::At::time) return out.add({"TIME", Time::spell(start.time)});
    if (start.at == Start::At::offset) return out.add({std::to_string(start.offset)});
    out.add({start.at == Start::At::earliest ? "EARLIEST" : "LATEST"});
  }
};

struct SeekOffset {
  static constexpr Kind kind = Kind::two_numbers;
  static void read(Arguments& in, SeekGroup& seek, What /*what*/) {
    seek.partition = Partition::read(in, "the partition");
    seek.to.offset = in.number("the offset");
  }
  static void spell(const SeekGroup& /*seek*/, Spelling& /*out*/) {}
};

constexpr std::string_view no_target =
    "TSEEK needs EARLIEST, LATEST, TIME time, or OFFSET partition offset";

struct SeekTarget : Text {
  static void read(Arguments& in, SeekGroup& seek, What what) {
    if (in.accept("OFFSET")) return SeekOffset::read(in, seek, what);
    const auto named = StartingPoint::accept_named(in);
    if (!named) in.refuse(std::string{no_target});
    seek.to = named.value_or(Start{});
  }
  static void spell(const SeekGroup& seek, Spelling& out) {
    if (seek.partition) out.add({"OFFSET", std::to_string(*seek.partition)});
    StartingPoint::spell(seek.to, out);
  }
};

/// The word that ends TBATCH's options.
struct BodiesWord : Flag {
  static void read(Arguments& in, AddRecords& /*request*/, What /*what*/) {
    if (!in.accept("BODIES")) in.refuse("TBATCH needs BODIES and at least one body");
  }
  static void spell(const AddRecords& /*request*/, Spelling& out) { out.add({"BODIES"}); }
};

/// An empty one removes a filter, so it is spelled too.
struct FilterText : Text {
  static void spell(const runtime::Box<std::string>& text, Spelling& out) {
    if (text) out.add({*text});
  }
};

constexpr auto subscription_starts =
    std::to_array<std::pair<std::string_view, bool>>({{"EARLIEST", true}, {"LATEST", false}});

void record_options(Parameters& in, runtime::AddRecord& record) {
  in.option<Text>("KEY k", record.key);
  in.option<Name>("DEDUP k", record.dedup);
}

void count_and_timeout(Parameters& in, auto& read) {
  in.option<HowMany>("COUNT n", read.count);
  in.option<Timeout>("TIMEOUT ms", read.wait);
}

void topic_and_partition(Parameters& in, runtime::ReadRecords& read) {
  in.topic(read.topic);
  in.argument<Partition>("partition", "the partition", read.partition);
}

void topic_and_group(Parameters& in, auto& request) {
  in.topic(request.topic);
  in.argument<Text>("group", "the group", request.group);
}

void group_member(Parameters& in, auto& request) {
  topic_and_group(in, request);
  in.argument<Text>("member", "the member", request.member);
}

void topic_and_queue(Parameters& in, auto& request) {
  in.topic(request.topic);
  in.queue(request.queue);
}

void one_topic(Parameters& in, runtime::ShowTopic& show) { in.topic(show.topic); }

void reply_position(ReplyVisitor& out, runtime::RecordAdded& added) {
  out.tuple();
  out.field("partition", added.partition);
  out.field("offset", added.offset);
}

constexpr Roles readers_and_workers{.reader = true, .worker = true};

}  // namespace

constexpr Spec<runtime::AddRecord, runtime::RecordAdded> add_record{
    {.command = "TADD",
     .summary = "Append a record",
     .roles = producers,
     .scope = Scope::named,
     .route = {"addRecord", "POST /topics/{topic}/records", /*creates=*/true}},
    [](Parameters& in, runtime::AddRecord& record) {
      in.topic(record.topic);
      in.argument<Payload>("body", "the body", record.body);
      if (in.has_options()) record_options(in, record);
    },
    reply_position};

constexpr Spec<AddRecords, runtime::RecordAdded> add_records{
    {.command = "TBATCH",
     .summary = "Append records to one partition, all or none",
     .roles = producers,
     .scope = Scope::named,
     .route = {"addRecords", "POST /topics/{topic}/batches", /*creates=*/true}},
    [](Parameters& in, AddRecords& batch) {
      in.topic(batch.record.topic);
      record_options(in, batch.record);
      in.argument<BodiesWord>("BODIES", "", batch).resp_only();
      in.argument<Payload>("bodies", "BODIES", batch.bodies).many().shown_as("body...");
    },
    reply_position,
    [](AddRecords& batch) -> Submission {
      batch.record.body = std::move(batch.bodies.front());
      batch.bodies.erase(batch.bodies.begin());
      batch.record.more_bodies = std::move(batch.bodies);
      return to_operation(std::move(batch.record));
    }};

constexpr Spec<runtime::ReadRecords, runtime::Records> read_records{
    {.command = "TREAD",
     .summary = "Read a partition's records",
     .roles = readers_and_workers,
     .scope = Scope::named,
     .route = {"readRecords", "GET /topics/{topic}/partitions/{partition}/records"}},
    [](Parameters& in, runtime::ReadRecords& read) {
      if (in.is_json()) read.start.at = Start::At::earliest;
      topic_and_partition(in, read);
      in.argument<StartingPoint>("offset", "the offset", read.start)
          .shown_as("offset|EARLIEST|LATEST|TIME time")
          .optional(in.is_json())
          .excluding("time");
      in.option<StartTime>("TIME time", read.start).json_only();
      count_and_timeout(in, read);
    },
    reply_records};

constexpr Spec<runtime::ReadRecords, TopicRecord> stream_records{
    {.command = "TREAD",
     .roles = readers_and_workers,
     .scope = Scope::named,
     .route = {"streamRecords", "GET /topics/{topic}/partitions/{partition}/events", false,
               /*streams=*/true},
     .is_http_only = true},
    [](Parameters& in, runtime::ReadRecords& read) {
      if (in.is_json()) read.start.at = Start::At::latest;
      topic_and_partition(in, read);
      in.argument<StartingPoint>("offset", "the offset", read.start).optional();
    },
    reply_record,
    by_planner};

constexpr Spec<PollAsMember, runtime::Records> poll_group{
    {.command = "TPOLL",
     .summary = "Read the next records of the partitions that a member holds",
     .roles = workers,
     .scope = Scope::named,
     .route = {"pollGroup", "POST /topics/{topic}/groups/{group}/members/{member}/poll"},
     .repeatable = true},  // With REWIND, which the typed client's callers must give.
    [](Parameters& in, PollAsMember& request) {
      // A client's requests share no connection for sure, so a poll cannot go on from the last.
      if (in.is_json()) request.rewind = true;
      group_member(in, request.poll.join);
      count_and_timeout(in, request.poll);
      in.option<Duration>("LEASE d", request.poll.join.lease);
      in.flag("REWIND", request.rewind).resp_only();
    },
    [](ReplyVisitor& out, runtime::Records& records) {
      out.tuple();
      out.field("generation", records.progress.generation);
      reply_records(out, records);
    },
    by_planner};

constexpr Spec<runtime::CommitOffset, Done> commit_offset{
    {.command = "TCOMMIT",
     .summary = "Record where a group goes on",
     .roles = workers,
     .scope = Scope::named,
     .route = {"commitOffset", "POST /topics/{topic}/groups/{group}/members/{member}/commit"},
     .repeatable = true},
    [](Parameters& in, runtime::CommitOffset& commit) {
      group_member(in, commit);
      in.argument<Number<>>("generation", "the generation", commit.generation);
      in.argument<Partition>("partition", "the partition", commit.partition);
      in.argument<Number<>>("offset", "the offset", commit.next);
    },
    reply_ok};

constexpr Spec<runtime::JoinGroup, runtime::Assignment> join_group{
    {.command = "TJOIN",
     .summary = "Join a group, or renew a member's lease, without reading",
     .roles = workers,
     .scope = Scope::named,
     .route = {"joinGroup", "PUT /topics/{topic}/groups/{group}/members/{member}"}},
    [](Parameters& in, runtime::JoinGroup& join) {
      group_member(in, join);
      in.option<Duration>("LEASE d", join.lease);
    },
    [](ReplyVisitor& out, runtime::Assignment& assignment) {
      out.tuple();
      out.field("generation", assignment.generation);
      out.list("partitions", assignment.seats,
               [](ReplyVisitor& item, runtime::Seat& seat) { item.field("", seat.partition); });
    }};

constexpr Spec<runtime::LeaveGroup, Done> leave_group{
    {.command = "TLEAVE",
     .summary = "Give up a member's partitions",
     .roles = workers,
     .scope = Scope::named,
     .route = {"leaveGroup", "DELETE /topics/{topic}/groups/{group}/members/{member}"},
     .repeatable = true},
    group_member,
    reply_ok};

constexpr Spec<SeekGroup, Done> seek_group{
    {.command = "TSEEK",
     .summary = "Move a group",
     .scope = Scope::named,
     .route = {"seekGroup", "POST /topics/{topic}/groups/{group}/seek"},
     .runs_alone = true,
     .grammar = Grammar{"topic group EARLIEST|LATEST|TIME time|OFFSET partition n", 3, 5}},
    [](Parameters& in, SeekGroup& seek) {
      topic_and_group(in, seek);
      in.argument<SeekTarget>("to", "", seek).optional().excluding("time");
      in.option<StartTime>("TIME time", seek.to).json_only().excluding("offset");
      in.option<SeekOffset>("OFFSET n n", seek).json_only().excluding("to");
    },
    reply_ok,
    [](SeekGroup& seek) -> Submission {
      if (seek.partition || seek.to.at != Start::At::offset) return to_operation(std::move(seek));
      return runtime::Reply{runtime::Error{runtime::ErrorCode::invalid, std::string{no_target}}};
    }};

constexpr Spec<runtime::DeleteGroup, runtime::Count> delete_group{
    {.command = "TDELGROUP",
     .summary = "Forget a group",
     .scope = Scope::named,
     .route = {"deleteGroup", "DELETE /topics/{topic}/groups/{group}"}},
    topic_and_group,
    reply_count};

constexpr Spec<runtime::Subscribe, Done> subscribe_queue{
    {.command = "TSUBSCRIBE",
     .summary = "Make a job of each record, or of each that a filter takes",
     .scope = Scope::named,
     .route = {"subscribe", "PUT /topics/{topic}/subscriptions/{queue}"},
     .runs_alone = true},
    [](Parameters& in, runtime::Subscribe& subscribe) {
      topic_and_queue(in, subscribe);
      in.option<Choice<subscription_starts>>("FROM EARLIEST|LATEST", subscribe.from_earliest);
      in.option<FilterText>("FILTER text", subscribe.filter);
    },
    reply_ok};

constexpr Spec<runtime::Unsubscribe, Done> unsubscribe_queue{
    {.command = "TUNSUBSCRIBE",
     .summary = "End a subscription",
     .scope = Scope::named,
     .route = {"unsubscribe", "DELETE /topics/{topic}/subscriptions/{queue}"},
     .runs_alone = true},
    topic_and_queue,
    reply_ok};

constexpr Spec<runtime::ShowTopic, runtime::TopicInfo> get_topic_settings{
    {.command = "TCONFIG",
     .summary = "Read or change a topic's settings",
     .roles = every_role,
     .scope = Scope::named,
     .route = {"getTopicSettings", "GET /topics/{topic}/settings"},
     .grammar = Grammar{"topic [name value]...", 1},
     .fits = [](const PackedWords& words) { return words.size() <= 2; }},
    one_topic,
    [](ReplyVisitor& out, runtime::TopicInfo& topic) {
      out.record();
      for (auto& [name, value] : describe_topic(topic.settings))
        out.setting(name, value, topic.settings);
    },
    [](runtime::ShowTopic& show) -> Submission {
      return to_operation(runtime::ShowTopic{show.topic, /*with_groups=*/false});
    }};

constexpr Spec<ChangeTopic, Done> configure_topic{
    {.command = "TCONFIG",
     .scope = Scope::named,
     .route = {"configureTopic", "PATCH /topics/{topic}/settings"},
     .runs_alone = true},
    [](Parameters& in, ChangeTopic& request) {
      in.topic(request.topic);
      in.argument<decltype(request.changes)>("settings", "the setting", request.changes).many();
    },
    reply_ok,
    [](ChangeTopic& request) -> Submission {
      return to_operation(runtime::ConfigureTopic{request.topic, request.changes.parsed});
    }};

constexpr Spec<runtime::ShowTopic, std::optional<TopicReport>> get_topic{
    {.command = "TSTAT",
     .summary = "Describe a topic, its subscriptions and its groups",
     .roles = every_role,
     .scope = Scope::named,
     .route = {"getTopic", "GET /topics/{topic}"},
     .absence = {"topic"}},
    one_topic,
    reply_topic,
    by_planner};

constexpr Spec<runtime::ScanTopics, runtime::TopicPage> list_topics{
    {.command = "TSCAN",
     .summary = "List topics",
     .roles = readers,
     .scope = Scope::named,
     .route = {"listTopics", "GET /topics"}},
    [](Parameters& in, runtime::ScanTopics& scan) {
      in.argument<ScanCursor>("cursor", "the cursor", scan.cursor).optional();
      in.option<HowMany>("COUNT n", scan.count);
    },
    [](ReplyVisitor& out, runtime::TopicPage& page) {
      out.tuple();
      out.cursor(page.cursor);
      out.list("topics", page.topics);
    }};

constexpr Spec<runtime::DropTopic, runtime::Count> delete_topic{
    {.command = "TDELETE",
     .summary = "Delete a topic with all that it has",
     .scope = Scope::named,
     .route = {"deleteTopic", "DELETE /topics/{topic}"},
     .runs_alone = true},
    [](Parameters& in, runtime::DropTopic& drop) { in.topic(drop.topic); },
    reply_count};

constexpr auto topic_specs = std::to_array<const AnySpec*>(
    {&add_record, &add_records, &read_records, &stream_records, &poll_group, &commit_offset,
     &join_group, &leave_group, &seek_group, &delete_group, &subscribe_queue, &unsubscribe_queue,
     &get_topic_settings, &configure_topic, &get_topic, &list_topics, &delete_topic});
constexpr Group topic_operations{"topics", topic_specs};

}  // namespace muster::protocol
