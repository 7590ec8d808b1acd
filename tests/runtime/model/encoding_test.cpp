// How values are written: as bytes, and as text.

#include "runtime/model/encoding.hpp"

#include <gtest/gtest.h>

#include <fstream>

#include "runtime/model/glob.hpp"
#include "runtime/model/random.hpp"
#include "runtime/model/text.hpp"
#include "runtime/replication/message.hpp"
#include "runtime/shard/machine.hpp"
#include "runtime/storage/memory.hpp"

namespace muster::runtime::test {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

std::string hex(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes)
    text += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
  return text;
}

struct Sample {
  std::string name;
  std::string bytes;
  /// Reads bytes as this sample's type, and writes them again.
  std::optional<std::string> (*recode)(std::string_view);
};

template <class T>
Sample sample(std::string name, const T& value) {
  return {std::move(name), encode(value), [](std::string_view bytes) -> std::optional<std::string> {
            const auto read = decode<T>(bytes);
            return read ? std::optional{encode(*read)} : std::nullopt;
          }};
}

/// One of everything that is logged or sent. Neighbouring fields differ, so that a swap shows.
std::vector<Sample> samples() {
  const JobId id{1, 2, 3, UINT64_MAX, 5};
  const JobRef token{id, Fence{6}};
  const Scheduling scheduling{-1, WallTime{2us}, "k", "t", {{"gpu", 3}}, "u", "d", "b", 4ms};
  const NewJob job{"q", "body", {1ms, 2ms, 3ms, 4ms, 5, 6ms, 7ms, scheduling, "trace"s}};
  const QueueSettings settings{
      1ms,  2,    3ms,    4ms,     5ms, 6, 7ms, 8, 9, Rate{10, 11ms}, 12, Rate{13, 14ms},
      15ms, 16ms, "dead", "events"};
  const Offers offers{{{"a", 1}}, {{"b", 2}}};
  const QueueCopy copy{"q", 1, settings, {true, false}};
  const Tally tally{1, 2, 3, 4, 5, 6};
  const StatusCounts counts{{1, 2, 3, 4, 5, 6, 7, 8}};
  const JobInfo info{
      id,       "q",      Status::dead, 1,   2,   tally, WallTime{3us}, WallTime{4us}, 5ms,
      6ms,      7ms,      8ms,          "w", "p", "e",   "b",           "r",           scheduling,
      "trace"s, "worker", id,           9,   10,  11,    true};
  const QueueInfo queue{"q", counts, 1, 2, 3ms, 4ms, {false, true}, settings, 5, 6ms};
  const Contact contact{{"host", 1}, 2};
  const Batch batch{SessionId{1}, 2, 3, "commands"};
  const Configuration group{{{1, true}, {2, false}}, 3};
  const LogEntry entry{1, LogEntry::Kind::configuration, "data"};
  std::vector<Sample> all;
  const auto command = [&](const char* name, const Command& value) {
    all.push_back(sample(name, value));
  };
  const auto reply = [&](const char* name, const Reply& value) {
    all.push_back(sample(name, std::vector{value}));
  };
  const auto message = [&](const char* name, std::variant<ToReplica, ToRouter> body) {
    all.push_back(sample(name, Envelope{1, 2, 3, std::move(body)}));
  };

  command("Add", Add{job, 8, 9, 10});
  command("Lease", Lease{{"a", "b"}, 2, 3ms, true, offers, "w"});
  command("Heartbeat", Heartbeat{token, 1ms, "p"});
  command("Finish", Finish{token, "r", {job}});
  command("Fail", Fail{token, "e", 1ms, true, false, true});
  command("Release", Release{token, 2ms, true});
  command("Bulk", Bulk{Bulk::Action::redrive, {token, {id}}});
  command("Configure", Configure{"q", settings});
  command("SetPause", SetPause{"q", {true, false}});
  command("Deliver",
          Deliver{1,
                  2,
                  3,
                  {FollowUp{job, 4, Parent{id, 5}, id, "why"}, copy,
                   ChildEnded{{id, 6}, id, Status::dead, "e", true}, CancelChild{id, "why"}}});
  command("Enrol", Enrol{1, contact, 5});
  command("Dismiss", Dismiss{2, true});
  command("QueueCopy", copy);
  command("SetStep", runtime::Step{token, "n", SetStep{"v", true, "p"}});
  command("FailStep", runtime::Step{token, "n", FailStep{"e", 1, 2ms, 3ms, 4ms}});
  command("Sleep", runtime::Step{token, "n", Sleep{1ms}});
  command("AwaitSignal", runtime::Step{token, "n", AwaitSignal{"s", 1ms}});
  command("Spawn", runtime::Step{token, "n", Spawn{job, true, 2}});
  command("Join", runtime::Step{token, "n", Join{true, 2, 3}});
  command("Undo", runtime::Step{token, "n", Undo{job}});
  command("Signal", Signal{id, "n", "p"});
  command("Rewind", Rewind{id, "n"});
  const AddRecord record{"t", "b", "k", "d", {"m"}, true, 1, 2};
  const TopicCopy topic{"t", 1, {2, 3ms, 4, 5ms}, true, {{"q", 6, true}}};
  const Start start{Start::At::time, 1, WallTime{2us}};
  const JoinGroup member{"t", "g", "m", 1ms};
  const Seat seat{1, "m", 2, 3, 4};
  command("Finish-emit", Finish{token, "r", {}, {record}});
  command("Deliver-topic", Deliver{1, 2, 3, {TopicLetter{record}, TopicLetter{topic}}});
  for (const TopicCommand& each : std::vector<TopicCommand>{
           record, OpenTopic{"t"}, ConfigureTopic{"t", topic.settings}, Subscribe{"t", "q", true},
           Unsubscribe{"t", "q"}, topic, member, LeaveGroup{"t", "g", "m"},
           CommitOffset{"t", "g", "m", 5, 4, 3, CommitOffset::Why::missed, 1},
           SeekGroup{"t", "g", start, 3, {{4, 5}}}, DeleteGroup{"t", "g"}}) {
    command("TopicCommand", each);
  }
  for (const TopicReply& each : std::vector<TopicReply>{
           RecordAdded{1, 2, true}, Records{{{1, 2, 3, 4, 5, "packed"}}, {6, {{7, 8}}}},
           Assignment{5, 6ms, {seat}}, topic,
           TopicInfo{
               "t", topic.settings, true, {{1, 2, 3, 4}}, {{"q", 5}}, {{"g", 6, {"m"}, {seat}}}},
           TopicPage{1, {"t"}}}) {
    reply("TopicReply", each);
  }
  message("Request-topic",
          Request{4,
                  batch,
                  {Query{TopicQuery{ShowTopic{"t", true}}}, Query{TopicQuery{ScanTopics{1, 2}}},
                   WatchTopic{ReadPartitions{"t", {{3, start}}, 4, 5}, true},
                   WatchTopic{CheckMember{member}}}});
  message("Request-backup", Request{.reads = {Query{BackupQuery{BeginBackup{BackupId{1}}}},
                                              Query{BackupQuery{ReadBackup{BackupId{1}, 2, 3}}},
                                              Query{BackupQuery{EndBackup{BackupId{1}}}},
                                              ConfirmPin{BackupId{1}, 2}}});
  message("Resume", Resume{BackupId{1}});
  reply("BackupBegun", BackupBegun{1, 2});
  reply("BackupPiece", BackupPiece{encode(std::vector<KeyValue>{{"k", "v"}}), 1});
  message("TopicChanged", TopicChanged{"t", 1});

  const Schedule schedule{"n", "e", "z", Overlap::skip, CatchUp::all, job};
  command("SetSchedule", CronCommand{SetSchedule{schedule, 1}});
  command("DeleteSchedule", CronCommand{DeleteSchedule{"n"}});
  command("Deliver-cron",
          Deliver{.letters = {FollowUp{.schedule = ScheduleRef{1, 2}}, Overlapped{{3, 4}}}});
  reply("SchedulePage",
        SchedulePage{1, {{schedule, 2, WallTime{3us}, WallTime{4us}, {5, 6, 7}, "e"}}});
  message("ScanSchedules", Request{.reads = {Query{ScanSchedules{1}}}});
  all.push_back(sample(
      "CronPlan", Entry{.plans = {{1, 2, {WallTime{3us}}, 4, WallTime{5us}, WallTime{6us}, "e"}}}));

  const Message carried{{{"n", "t", "v"}}, "g",           "d", "h", "s", "x", "w", 1ms, 2, id,
                        WallTime{3us},     WallTime{4us}, 5,   "q"};
  const Relabel labels{{{"n", "v"}}, {"u"}};
  const QueueChange change{{.attempts = 1}, 2ms, 3ms, 4ms, 5, true, false, labels, {}};
  for (const MessageCommand::Action& action : std::vector<MessageCommand::Action>{
           DeclareQueue{true, change}, AmendQueue{change, 1}, PurgeQueue{}, DeleteQueue{},
           DeleteMessage{token}, SetVisibility{token, 1ms}, RepeatReceive{"n", 1ms},
           StartMove{"d", 1}, CancelMove{1}}) {
    command("MessageCommand", MessageCommand{"q", action});
  }
  command("Deliver-message", Deliver{.letters = {FollowUp{.job = {.options = {.message = carried}},
                                                          .only_if_declared = true}}});
  command("Lease-receive", Lease{.receive = Receive{"n"}});
  command("DeclareTopic", TopicCommand{DeclareTopic{"t", DeclareTopic::Action::remove, labels}});
  command("TopicCopy-declared",
          TopicCommand{TopicCopy{.subscriptions = {{.delivery = Delivery{true, "a"}}},
                                 .declared = TopicDeclaration{1, labels.set}}});
  const MoveTask move{1, "d", 2, WallTime{3us}, 4, 5, MoveTask::State::failed, ElapsedTime{6us}};
  reply("QueueInfo-declared", QueueInfo{.declared = Declaration{true,
                                                                {1ms, 2ms, 3ms, 4, true, false},
                                                                labels.set,
                                                                {},
                                                                WallTime{5us},
                                                                WallTime{6us},
                                                                7,
                                                                {move}}});

  reply("Done", Done{});
  reply("Error", Error{ErrorCode::unknown, "why"});
  reply("Nothing", Nothing{});
  reply("Added", Added{id, 2, true});
  reply("Leased", Leased{{{id, Fence{1}, "q", "b", 2, 3ms, tally, scheduling, "trace"s, 4, 5}}});
  reply("Renewed", Renewed{2ms, true});
  reply("Status", Status::expired);
  reply("Count", Count{1});
  reply("JobInfo", info);
  reply("QueueInfo", queue);
  reply("JobPage", JobPage{1, {info}});
  reply("QueuePage", QueuePage{1, {queue}});
  reply("Totals", Totals{1, counts, 2});
  reply("Supply", Supply{1, 2, true, false, {"q"}});
  reply("QueueCopy-reply", copy);
  reply("Misrouted", Misrouted{job, 2});
  reply("StepValue", StepValue{"v"});
  reply("Spawned", Spawned{id, 1});
  reply("Joined", Joined{{{"n", id, Status::dead, "e"}}, 2});
  reply("Timeline", Timeline{{{WallTime{1us}, Event::Kind::omitted, 2, "n", "w", "d"}}});

  message("RequestVote", RaftMessage{RequestVote{1, 2, 3, true, false}});
  message("Vote", RaftMessage{Vote{2, true, false}});
  message("Append", RaftMessage{Append{1, 2, 3, 4, {std::make_shared<const LogEntry>(entry)}}});
  message("Appended", RaftMessage{Appended{1, 2, 3}});
  message("TimeoutNow", RaftMessage{TimeoutNow{1, 2, 3}});
  message("SnapshotChunk", SnapshotChunk{1, 2, 3, {4, 5, group}, {{"k", "v"}}});
  message("SnapshotAck", SnapshotAck{1, 2});
  message(
      "Request",
      Request{
          4,
          batch,
          {Query{ShowJob{id}}, Query{ShowQueue{"q"}}, Query{PeekQueue{"q", 2, true}},
           Query{ScanQueues{1, 2}},
           Query{ScanJobs{
               1, 2, "q", {Status::running}, true, {"t", "k", "e", WallTime{3us}, WallTime{4us}}}},
           Query{CountAll{}}, Query{GetStep{token, "n"}}, Query{ShowHistory{id}},
           WatchQueue{"q", 1, offers, true}, WatchJob{id}, CountLetters{1}}});
  message("Locate", Locate{});
  message("Response", Response{SessionId{1}, 2, true, false, {Done{}}});
  message("Leading", Leading{1});
  message("NotLeading", NotLeading{});
  message("Wake", Wake{"q", 2, true});
  message("Ended", Ended{id, Nothing{}});

  all.push_back(sample(
      "Entry",
      Entry{{ActiveTime{1us}, ElapsedTime{2us}, WallTime{-3us}}, 4, true, {batch}, {{5, 6}}}));
  all.push_back(sample("LogEntry", entry));
  all.push_back(sample("LogHead", LogHead{1, 2, 3, 4}));
  all.push_back(sample("Roster", Roster{1, 3, {{4, contact, true}}, {5}, {{6, 7}}}));

  const Parent parent{id, 1, 2, std::uint32_t{3}, true};
  const StepEntry step{
      "n", StepEntry::Kind::map,          StepEntry::State::failed, 1, "v", 2, 3ms, "w",
      4,   {{"c", id, Status::dead, "e"}}};
  command("Add-name", Add{{.options = {.scheduling = Scheduling{.name = "n"s}}}});
  command("Lease-record", Lease{.with_record = WithRecord{1}});
  command("Fail-steps", Fail{.steps = std::vector{"a"s}});
  command("Signal-dedup", Signal{id, "n", "p", "k"s});
  command("Spawn-undoable", runtime::Step{token, "n", Spawn{.undoable = true}});
  command("First", runtime::Step{token, "n", First{{"s"}, true, 1ms}});
  command("MapItems", runtime::Step{token, "n", MapItems{job, 1, {{"i"}}, 2, true, false, 3}});
  command("Exchange", Exchange{token,
                               1,
                               "p",
                               {{"s", "i", WritePosition{2, 3}}},
                               {{"a", "b"}},
                               {{"c", "d"}},
                               {{"f", {"e", 4}}},
                               {{"w", WaitFor::Kind::first, {"g"}, true, false, 5ms}},
                               true,
                               {6, false, 7}});
  command("WakeTask", WakeTask{token});
  command("WriteStream", WriteStream{token, "s", {"i"}});
  command("Deliver-unwinding", Deliver{.letters = {UnwindChild{parent, id, "why", true},
                                                   ChildUnwound{parent, true}, ReleaseChild{id}}});
  message("Request-journal",
          Request{.reads = {Query{ReadRecord{token, 1}}, Query{ShowStep{id, "n"}},
                            Query{ReadStream{id, "s", 1, 2}}, Query{FindJob{"q", "n", 2}},
                            Query{FindNextTimer{}}, WatchStream{{id, "s", 1, 2}}}});
  message("TaskOffered", TaskOffered{"q", 1, 2, 3ms});
  message("StreamGrew", StreamGrew{id});
  reply("Leased-record", Leased{{{.resumption = Resumption{Fence{1}, {2, {step}}, 3}}}});
  reply("StepEntry", step);
  reply("RecordPage", RecordPage{1, {step}});
  reply("Exchanged", Exchanged{true, 2ms, {step}, 3ms});
  reply("StreamItems", StreamItems{2, {"i"}, true});
  reply("NextTimer", NextTimer{1us});

  const ActorChange actor_change{"s", true, {"u"}, {{"n", 1ms, "b"}}};
  const ActorInfo actor{"q", "k", "s",           1,   2,   {{"n", 3ms, "b", true}},
                        4,   id,  WallTime{5us}, "w", true};
  command("Add-actor", Add{{.options = {.scheduling = Scheduling{.key = "k", .to_actor = true}}}});
  command("Configure-actors", Configure{"q", {.actors = true}});
  command("Lease-state", Lease{.with_state = WithState{2}});
  command("Finish-actor", Finish{.job = token, .change = actor_change, .next = id});
  command("HostActors", HostActors{"q", 1, "w", 2ms, true, 3});
  command("ChangeActor", ChangeActor{"q", "k", actor_change, true, false, 2});
  command("Deliver-actors",
          Deliver{.letters = {Sounding{"q", {1, 2}}, AskProbe{id, {.number = 6}, 7, "p"}}});
  message("Request-actors",
          Request{.reads = {Query{GetState{"q", "k", 2}}, Query{ShowActor{"q", "k", 3}},
                            Query{ScanActors{"q", "p", "a", 4, true}}}});
  reply("Leased-state", Leased{{{.state = GrantedState{true, "v", {1, Fence{2}}, false}}}});
  reply("QueueInfo-actors", QueueInfo{.named = std::uint64_t{1}, .actors = std::uint64_t{2}});
  reply("ActorInfo", actor);
  reply("ActorPage", ActorPage{{actor}, "n"});
  reply("ActorHosts", ActorHosts{{1, 2}});

  const WorkerReport worker{"n", "k", "h", 1, {"q"}, true, {"t"}, 2, 3, false};
  const TenantLimits own{1, Rate{2, 3ms}};
  command("DropQueue", DropQueue{"q", true});
  command("DropTopic", TopicCommand{DropTopic{"t"}});
  command("TopicCopyAfterDeletions", TopicCommand{TopicCopy{.deletions = Deletions{1, 2}}});
  command("LimitTenant", LimitTenant{"q", "t", own});
  command("Redrive", Redrive{id, "b", "s"});
  command("PauseSchedule", CronCommand{PauseSchedule{"n", true}});
  command("CheckIn", CheckIn{worker, 4, true, 5});
  command("DrainWorker", DrainWorker{"n"});
  reply("WorkerOrders", WorkerOrders{true, 2ms});
  reply("WorkerPage", WorkerPage{4, {{worker, WallTime{5us}, 6ms, 7}}});
  reply("TenantList", TenantList{{{"t", own, 4, 5}}});
  reply(
      "QueueInfoWithTimings",
      QueueInfo{.timings = Timings{{{1, 2}, 3}, {{4, 5}, 6}, {7, 8, 9, 10}, 11}, .deleted = true});

  const Offered offered{id, "q", 6};
  const Delivery redriven{true, "arn", "dead"s, Labels{{"n", "v"}}};
  command("Subscribe-filter", TopicCommand{Subscribe{"t", "q", false, redriven, "key exists"s}});
  command("TopicCopy-filter",
          TopicCommand{TopicCopy{.subscriptions = {{"q", 1, false, {}, "key exists"s}},
                                 .declared = TopicDeclaration{.strict_ids = true}}});
  command("Deliver-offers",
          Deliver{.letters = {FollowUp{.otherwise = "o"s, .offered = offered, .fatal_error = "e"s},
                              OfferAnswered{offered, "by", true}}});
  reply("TopicInfo-filter", TopicReply{TopicInfo{.subscriptions = {{"q", 1, {}, "key exists"s}}}});
  reply("QueueInfo-moves",
        QueueInfo{.declared = Declaration{.moves = {{.unanswered = 1U, .turned_away = true}},
                                          .purges = std::uint64_t{2}}});
  return all;
}

/// Compares lines with a file of golden/. MUSTER_UPDATE_GOLDEN=1 rewrites the file instead.
void expect_golden(const std::string& name, const std::vector<std::string>& lines) {
  const std::string path = MUSTER_TEST_DATA "/golden/" + name;
  if (std::getenv("MUSTER_UPDATE_GOLDEN") != nullptr) {
    std::ofstream file{path};
    for (const std::string& line : lines) file << line << '\n';
  }
  std::ifstream file{path};
  std::string golden;
  for (const std::string& line : lines) {
    std::getline(file, golden);
    EXPECT_EQ(line, golden) << "Data that is already stored must stay readable: see encoding.hpp.\n"
                            << "If it does, run this test with MUSTER_UPDATE_GOLDEN=1.";
  }
  EXPECT_FALSE(std::getline(file, golden)) << "nothing writes this any more: " << golden;
}

/// Shard 0 of four, which applies each command in an entry of its own.
class Specimen {
 public:
  Specimen(Millis pace, FeatureLevel level) : pace_(pace), level_(level) {}

  Reply run(const Command& command) {
    const Millis now = pace_ * ++batch_;
    runtime::apply(state_,
                   {.time = {ActiveTime{now}, ElapsedTime{now + 1ms}, WallTime{now + 2ms}},
                    .seed = batch_,
                    .batches = {{SessionId{7}, batch_, batch_ - 1, encode(std::vector{command})}},
                    .level = level_});
    return state_.sessions.at(7).unconfirmed.back().replies.at(0);
  }

  JobRef fetch(const Lease& lease = {{"mail"}}) {
    return std::get<Leased>(run(lease)).grants.at(0).token();
  }

  /// Only the start of a blob is shown.
  std::vector<std::string> stored(std::size_t blob_bytes = SIZE_MAX) {
    state_.flush();
    std::vector<std::string> lines;
    for (const auto& [key, value] : store_.pairs()) {
      lines.push_back(key.substr(0, 1) + hex(key.substr(1)) + '=' +
                      hex(value.substr(0, key[0] == 'b' ? blob_bytes : value.npos)));
    }
    return lines;
  }

 private:
  Millis pace_;
  FeatureLevel level_;
  MemoryStateStore store_;
  State state_{store_, 0, 4};
  std::uint64_t batch_ = 0;
};

TEST(Encoding, WhatIsLoggedAndSentKeepsItsBytes) {
  std::vector<std::string> lines;
  for (const Sample& each : samples()) lines.push_back(each.name + ' ' + hex(each.bytes));
  expect_golden("messages.txt", lines);
}

TEST(Encoding, WhatIsStoredKeepsItsBytes) {
  Specimen shard{1s, Entry{}.level};
  shard.run(Add{{"mail", "a", {0s, 30s, 1h, 2h, 9, 3s, 4s}}});
  shard.run(Fail{shard.fetch(), "e", 0s});
  shard.run(Heartbeat{shard.fetch(), 40s, "p"});
  shard.run(Add{{"mail", "b"}});
  shard.run(Finish{shard.fetch(), "r", {{"sms", "c"}}});
  shard.run(Configure{"audit", {.shards = 2}});
  shard.run(Add{{"mail", std::string(1025, 'd'), {.delay = 1min}}});
  const auto scheduled = [&](const Scheduling& scheduling) {
    shard.run(Add{{"mail", "e", {.scheduling = scheduling}}});
  };
  shard.run(Configure{"mail", {.rate = Rate{9, 1h}, .tenant_rate = Rate{8, 1h}}});
  scheduled({.key = "k", .tenant = "t", .unique = "u"});
  const JobRef task = shard.fetch();
  scheduled({.key = "k", .dedup = "d"});
  scheduled({.priority = -1, .tenant = "t", .needs = {{"gpu", 1}}, .debounce = "b"});
  scheduled({.at = WallTime{1h}});
  for (const char* payload : {"used", "unused"}) shard.run(Signal{task.id, "go", payload});
  shard.run(runtime::Step{task, "value", SetStep{"v"}});
  shard.run(runtime::Step{task, "value", Undo{{"sms", "u"}}});
  shard.run(runtime::Step{task, "await", AwaitSignal{"go", 1s}});
  shard.run(Bulk{
      Bulk::Action::cancel,
      {{std::get<Spawned>(shard.run(runtime::Step{task, "child", Spawn{{"mail", "f"}}})).id}}});
  shard.run(runtime::Step{task, "join", Join{}});
  shard.run(runtime::Step{task, "sleep", Sleep{1h}});
  shard.run(
      CronCommand{SetSchedule{{"n", "@daily", "UTC", Overlap::skip, CatchUp::all, {"q", "b"}}, 1}});
  expect_golden("state.txt", shard.stored(8));
}

TEST(Encoding, WhatIsStoredOfTopicsKeepsItsBytes) {
  MemoryStateStore store;
  State state{store, 0, 4};
  const std::vector<Command> commands{
      TopicCommand{OpenTopic{"mail"}}, TopicCommand{Subscribe{"mail", "sms"}},
      TopicCommand{AddRecord{"mail", "a", "k", "d", {std::string(4000, 'b'), "c"}, false, 0, 1}},
      TopicCommand{JoinGroup{"mail", "g", "m"}},
      TopicCommand{CommitOffset{"mail", "g", "m", 1, 0, 2}}};
  runtime::apply(state, {{ActiveTime{1s}, ElapsedTime{2s}, WallTime{3s}},
                         1,
                         false,
                         {{SessionId{7}, 1, 0, encode(commands)}}});
  state.flush();

  std::vector<std::string> lines;
  for (const auto& [key, value] : store.pairs()) {
    if (std::isupper(key[0]) == 0 && key[0] != 't') continue;
    lines.push_back(key.substr(0, 1) + hex(key.substr(1)) + '=' + hex(value.substr(0, 100)));
  }
  expect_golden("topics.txt", lines);
}

TEST(Encoding, WhatIsStoredOfJournalsKeepsItsBytes) {
  Specimen shard{1ms, 3};
  const auto start = [&](const std::string& name) {
    shard.run(Add{{"mail", "", {.scheduling = Scheduling{.name = name}}}});
    return shard.fetch();
  };
  const JobRef unwinding = start("u");
  shard.run(runtime::Step{unwinding, "child", Spawn{.job = {"sms"}, .undoable = true}});
  shard.run(runtime::Step{unwinding, "map", MapItems{{"sms"}, 0, {{"a"}, {"b"}}, 1, true, true}});
  shard.run(Fail{.job = unwinding, .fatal = true, .steps = std::vector{"f"s}});
  const JobRef reserved = start("r");
  shard.run(Signal{reserved.id, "stop", "p", "key"s});
  shard.run(runtime::Step{reserved, "first", First{{"stop"}, false, 1s}});
  shard.run(
      Exchange{.job = reserved, .number = 1, .failures = {{"f", {.error = "e", .attempts = 2}}}});
  shard.run(Exchange{.job = reserved,
                     .number = 2,
                     .writes = {{"out", "item", WritePosition{3, 0}}},
                     .waits = {{.name = "nap", .kind = WaitFor::Kind::sleep, .within = 1s}},
                     .suspend = true,
                     .keeper = {4, true, 5}});
  shard.run(WakeTask{reserved});
  expect_golden("journals.txt", shard.stored());
}

TEST(Encoding, WhatIsStoredOfActorsKeepsItsBytes) {
  Specimen shard{1ms, 3};
  const JobOptions to_ada{.scheduling = Scheduling{.key = "ada", .dedup = "d", .to_actor = true}};
  const JobOptions to_bob{.scheduling = Scheduling{.key = "bob", .to_actor = true}};
  shard.run(Configure{"mail", {.shards = 1, .actors = true}});
  shard.run(HostActors{"mail", 1, "one", 1min, false, 2});
  shard.run(Add{{"mail", "a", to_ada}});
  const JobRef first = shard.fetch({.queues = {"mail"},
                                    .worker = "one",
                                    .with_record = WithRecord{1},
                                    .with_state = WithState{}});
  shard.run(Finish{.job = first,
                   .follow_ups = {{"sms", "b", to_bob}, {"mail", "c", to_bob}},
                   .change = ActorChange{"s", false, {}, {{"soon", 1ms, "t"}, {"late", 1h, "u"}}}});
  const JobRef asker = shard.fetch();
  shard.run(HostActors{"mail", 3, "two", 1min, false, 4});
  shard.run(runtime::Step{
      asker, "ask",
      Spawn{{"mail", "d", {.scheduling = Scheduling{.key = "ada", .to_actor = true}}}}});
  shard.run(ChangeActor{"mail", "cy", {.timers = {{"now", 0ms, "v"}}}});
  shard.run(Heartbeat{asker});
  expect_golden("actors.txt", shard.stored());
}

TEST(Encoding, AnActorNeverMovesToAnotherHost) {
  EXPECT_EQ(host_weight(7, stable_hash("ada")), 9'262'005'774'649'642'070U);
}

TEST(Encoding, EverythingIsReadBackAsItWasWritten) {
  for (const Sample& each : samples()) EXPECT_EQ(each.recode(each.bytes), each.bytes) << each.name;
}

TEST(Encoding, TooFewOrTooManyBytesAreRefused) {
  for (const Sample& each : samples()) {
    EXPECT_FALSE(each.recode(each.bytes + '\0')) << each.name;
    for (std::size_t size = 0; size < each.bytes.size(); ++size) {
      EXPECT_FALSE(each.recode(each.bytes.substr(0, size))) << each.name << " cut to " << size;
    }
  }
}

TEST(Encoding, DamagedBytesAreRefusedOrAreSomeValue) {
  Random random{1};
  for (const Sample& each : samples()) {
    for (int round = 0; round < 500; ++round) {
      std::string bytes = each.bytes;
      for (std::uint64_t n = 1 + random.below(round % 2 == 0 ? 2 : 200); n > 0; --n) {
        bytes[random.below(bytes.size())] =
            static_cast<char>(random.next() >> (random.below(2) == 0 ? 56 : 61));
      }
      if (const auto value = each.recode(bytes)) {
        ASSERT_EQ(each.recode(*value), value) << hex(bytes);
      }
    }
  }
}

TEST(Encoding, OlderDataKeepsTheDefaultsOfTheFieldsThatItLacks) {
  const auto head = decode<LogHead>("\x02\x07\x08");
  ASSERT_TRUE(head);
  EXPECT_EQ(encode(*head), encode(LogHead{.term = 7, .voted_for = 8, .first = 1, .last = 0}));
  const auto lease = decode<Command>("\x01\x01\x01\x01q");
  ASSERT_TRUE(lease);
  EXPECT_EQ(encode(*lease), encode(Command{Lease{.queues = {"q"}, .count = 1, .fenced = true}}));
}

TEST(Encoding, NewerOrImpossibleDataIsRefused) {
  EXPECT_FALSE(decode<LogHead>("\x05\x01\x01\x01\x01\x01"));
  EXPECT_FALSE(decode<Command>("\x7f\x00"s));
  EXPECT_FALSE(decode<std::vector<Command>>("\xff\xff\xff\xff\xff\xff\xff\x7f"));
  EXPECT_EQ(decode<std::uint64_t>(std::string(9, '\xff') + '\x01'), UINT64_MAX);
  EXPECT_FALSE(decode<std::uint64_t>(std::string(9, '\xff') + '\x02'));
}

TEST(Ids, HaveDisquesShapeAndAreReadBack) {
  EXPECT_EQ(to_string(JobId{0x5c1e09a2, 63, 61, 10, 0x3d}),
            "D-5c1e09a2-0000000000a110000000000Z-003d");
  const JobRef largest{{UINT32_MAX, 255, UINT64_MAX, UINT64_MAX, UINT16_MAX}, Fence{UINT64_MAX}};
  for (const JobRef& ref : {largest, JobRef{largest.id}, JobRef{}})
    EXPECT_EQ(*parse_job_ref(to_string(ref)), ref);
}

TEST(Ids, AreBadOnlyIfTheirShapeIs) {
  const std::string id = to_string(JobId{1, 2, 3, 4, 5});
  for (const std::string& text :
       {""s, id.substr(1), id + "0", "X" + id.substr(1), id + ":", id + ":-1", id + ":1:2",
        id + ":18446744073709551616", std::string{id}.replace(35, 1, "0")}) {
    auto parsed = parse_job_ref(text);
    EXPECT_TRUE(!parsed && parsed.error().code == ErrorCode::bad_id) << text;
  }
  EXPECT_EQ(*parse_job_id("D-dcb833cf-8YL1NT17e9+wsA/09NqxscQI-05a1"), JobId{});
  EXPECT_EQ(*parse_job_id("D-00000001-ZZZZZZZZZZZ0000000000001-05a1"), JobId{});
}

TEST(Ids, AQueueNeverMovesToAnotherShard) {
  EXPECT_EQ(shard_of_queue("mail", 256), 140);
  EXPECT_EQ(shard_of_queue("sms", 256), 147);
  EXPECT_EQ(shard_of_queue("sms", 256, 110), 1);
}

TEST(Durations, AreReadAndWrittenInAnyUnit) {
  const std::map<std::string, Millis> exact{
      {"0s", 0s},   {"1500ms", 1500ms},      {"90s", 90s}, {"5m", 5min}, {"25h", 25h},
      {"7d", 168h}, {"36500d", max_duration}};
  for (const auto& [text, duration] : exact) {
    EXPECT_EQ(parse_duration(text), duration);
    EXPECT_EQ(format_duration(duration), text);
  }
  EXPECT_EQ(parse_duration("30"), 30s);
  EXPECT_EQ(parse_duration("2MS"), 2ms);
  for (const char* text :
       {"", "s", "-1", "+1", "1.5s", "1 s", "1w", "1m1s", "36501d", "18446744073709551617ms"}) {
    EXPECT_FALSE(parse_duration(text)) << text;
  }
}

TEST(Times, AreReadWithTheirOffsetAndWrittenInUtc) {
  for (const char* text :
       {"2027-03-14T07:00:00Z", "2027-03-14t08:30:00+01:30", "2027-03-13 23:00:00.000-08:00"})
    EXPECT_EQ(format_time(parse_time(text).value_or(WallTime{})), "2027-03-14T07:00:00Z") << text;
  for (const char* text :
       {"", "2027-03-14", "2027-03-14T07:00:00", "2027-02-30T07:00:00Z", "1969-12-31T23:59:59Z",
        "12027-03-14T07:00:00Z", "2027-03-14T07:00:00Zx"})
    EXPECT_FALSE(parse_time(text)) << text;
}

TEST(ResourceLists, AreSortedAndRefusedWhenUnclear) {
  EXPECT_EQ(to_string(*parse_resources("ram=8,disk=0,gpu=1")), "gpu=1,ram=8");
  for (const char* text :
       {"gpu", "gpu=", "=1", "gpu=1,", "gpu=-1", "gpu=1.5", "gpu=1,gpu=2", "a b=1"})
    EXPECT_FALSE(parse_resources(text)) << text;
}

TEST(Rates, AreReadAsACountInADuration) {
  QueueSettings settings;
  for (const char* text : {"100/1s", "100/s", "100/1", "100/1000ms"}) {
    EXPECT_FALSE(parse_setting(settings, "rate", text)) << text;
    EXPECT_EQ(settings.rate, (Rate{100, 1s})) << text;
  }
  for (const char* text :
       {"", "100", "100/", "0/1s", "100/0s", "1.5/1s", "4294967296/1s", "100/1w"})
    EXPECT_TRUE(parse_setting(settings, "rate", text)) << text;
}

TEST(Globs, MatchWholeNames) {
  for (const char* glob :
       {"mail.eu", "mail.*", "*", "*.e?", "m*l*u*", "mail.[a-f][!a-f]", "mail\\.eu"})
    EXPECT_TRUE(matches_glob(glob, "mail.eu")) << glob;
  for (const char* glob : {"", "mail", "mail.?", "*.e", "mail.[!e]u", "mail.\\*", "mail.[e"})
    EXPECT_FALSE(matches_glob(glob, "mail.eu")) << glob;
  EXPECT_FALSE(matches_glob("mail", "mail\0.eu"s));
}

TEST(Text, IsMadeSafeForATerminal) {
  EXPECT_EQ(printable("naïve 日本 🎉"), "naïve 日本 🎉");
  EXPECT_EQ(printable("a\n\x1b[2J\0\x7f"s), "a\\n\\x1b[2J\\x00\\x7f");
  EXPECT_EQ(printable("\xc2\x9b"), "\\xc2\\x9b");           // A control beyond ASCII,
  EXPECT_EQ(printable("\xe2\x80\xa8"), "\\xe2\\x80\\xa8");  // a line separator,
  EXPECT_EQ(printable("\xc0\xaf"), "\\xc0\\xaf");           // an overlong form,
  EXPECT_EQ(printable("\xed\xa0\x80"), "\\xed\\xa0\\x80");  // a surrogate,
  EXPECT_EQ(printable("\xe6\x97"), "\\xe6\\x97");           // and half a character.
}

TEST(Text, IsCutBetweenCharacters) {
  EXPECT_EQ(printable("日本語", 7), "日本...");
  EXPECT_EQ(clip("a🎉", 4), "a");
  EXPECT_EQ(clip("a🎉", 5), "a🎉");
}

}  // namespace
}  // namespace muster::runtime::test
