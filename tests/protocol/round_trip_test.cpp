// What a client spells, a server reads back, and the other way round. The wire itself is pinned by
// the golden files of tests/system/golden/.

#include <gmock/gmock.h>

#include <set>
#include <sstream>

#include "protocol/operations/actors.hpp"
#include "protocol/operations/cron.hpp"
#include "protocol/operations/inspection.hpp"
#include "protocol/operations/journal.hpp"
#include "protocol/operations/leases.hpp"
#include "protocol/operations/node.hpp"
#include "protocol/operations/queues.hpp"
#include "protocol/operations/steps.hpp"
#include "protocol/operations/streams.hpp"
#include "protocol/operations/topics.hpp"
#include "protocol/operations/workers.hpp"
#include "protocol/resp/replies.hpp"
#include "protocol/resp/requests.hpp"

namespace muster::protocol {
namespace {

using namespace runtime;
using namespace std::chrono_literals;
using testing::ElementsAre;

const JobId some_job{.origin = 1, .number = 2};

/// ID and TOKEN stand for some.
Words split(const std::string& line) {
  Words words;
  std::istringstream text{line};
  for (std::string word; text >> word;) {
    words.push_back(word == "ID"      ? to_string(some_job)
                    : word == "TOKEN" ? to_string(JobRef{some_job, Fence{3}})
                                      : word);
  }
  return words;
}

ParsedRequest parse(const std::string& line) {
  PackedWords packed;
  for (const std::string& word : split(line)) {
    packed.extend_word(word);
    packed.end_word();
  }
  return parse_command(packed);
}

const std::string every_option =
    " DELAY 1s RETRY 0s TTL 3s MAXRUN 4s ATTEMPTS 5 BACKOFF 6s 7s PRIORITY -8 AT "
    "2030-01-01T00:00:00Z"
    " KEY k TENANT t NEEDS gpu=1 UNIQUE u DEDUP d DEDUPFOR 9s DEBOUNCE b TRACEPARENT p ACTOR";
const std::string every_filter =
    " STATUS ready STATUS dead TENANT t KEY k NAME n WORKER w ERROR e SINCE 2030-01-01T00:00:00Z "
    "UNTIL "
    "2031-01-01T00:00:00Z";

/// Each as a client spells it.
const std::vector<std::string> samples{
    "ADDJOB q b 0",
    "ADDJOB q b 5" + every_option + " ONCE o REPLICATE 2 ASYNC",
    "ADDJOB q b 0 MAXLEN 3",
    "ADDJOB q b 0 NAME n",
    "FINDJOB q n",
    "ACKJOB ID TOKEN",
    "FASTACK",
    "NACK ID",
    "ENQUEUE ID",
    "DEQUEUE ID",
    "DELJOB ID",
    "REDRIVE ID ID",
    "REDRIVE ID FROM s",
    "REDRIVE ID BODY FROM",
    "REDRIVE ID BODY b FROM s",
    "REDRIVE QUEUE q COUNT 2" + every_filter,
    "CANCEL ID",
    "CANCEL QUEUE q",
    "WAITJOB ID 7",
    std::string{
        "GETJOB NOHANG TIMEOUT 5 COUNT 2 WITHCOUNTERS WITHLEASE WITHDETAILS LEASE 3s OFFERS a=1 "
        "CAPACITY a=2 MATCH WORKER w FROM q FROM"},
    "GETJOB TIMEOUT 0 COUNT 1 WITHLEASE WITHRECORD FROM q",
    "GETJOB TIMEOUT 0 COUNT 1 WITHLEASE WITHRECORD KEEPER 7 FROM q",
    "FINISH TOKEN RESULT r THEN q b" + every_option + " THEN r c EMIT t b KEY k",
    "GETJOB TIMEOUT 0 COUNT 1 WITHSTATE FROM q",
    "GETJOB TIMEOUT 0 COUNT 1 WITHLEASE WITHSTATE RUN 1 FROM q",
    "FINISH TOKEN",
    "FINISH TOKEN THEN q b KEY k ACTOR STATE s TIMER a 0s b TIMER c 1s d UNTIMER e UNTIMER f",
    "FINISH TOKEN FORGET NEXT ID",
    "TELL q k b DELAY 1s DEDUP d",
    "ASK q k b TIMEOUT 5 TTL 1s",
    "STATE q k",
    "ASHOW q k",
    "ASCAN q PREFIX p AFTER k COUNT 2 WITHSTATE",
    "ASET q k STATE s TIMER a 1s b UNTIMER c IFNEW",
    "ADELETE q k",
    "HOST q 7 WORKER w IDLE 1s LEAVE",
    "HEARTBEAT TOKEN x",
    "WORKING ID LEASE 1s PROGRESS p",
    "FAIL TOKEN ERROR e DELAY 0s FATAL CRASHED PARK STEP a STEP b",
    "RELEASE TOKEN DELAY 1s UNDELIVERED",
    "STEPGET TOKEN s",
    "STEPSET TOKEN s v PROGRESS p",
    "CHECKPOINT TOKEN s v",
    "STEPFAIL TOKEN s 3 ERROR e DELAY 1s BACKOFF 1s 2s",
    "SLEEP TOKEN s 0s",
    "AWAIT TOKEN s FOR f WITHIN 0s",
    "FIRST TOKEN s SIGNAL a SIGNAL b CHILD WITHIN 0s",
    "SIGNAL ID s p",
    "SIGNAL ID s p DEDUP k",
    "SPAWN TOKEN s q b FAILFAST UNDOABLE" + every_option,
    "MAP TOKEN s q ITEM a ITEM ITEM FROM 2 PARALLEL 3 FAILFAST UNDOABLE" + every_option,
    "JOIN TOKEN s ANY SKIP 1 COUNT 2",
    "UNDO TOKEN s q b KEY k",
    "STEPS TOKEN 1",
    "STEPS TOKEN 1 SET a TOOK TOOK 0s",
    std::string{"STEPS TOKEN 2 PROGRESS p SUSPEND KEEPER 7 WRITE s a WRITE s b AFTER 0 0 SET a SET "
                "CHECKPOINT c v FAILED f 3 ERROR e DELAY 1s BACKOFF 1s 2s WAIT w sleep WITHIN 0s "
                "WAIT x first SIGNAL a SIGNAL b CHILD WITHIN 1s WAIT y join ANY WAIT z retry"},
    "RECORD TOKEN FROM 2",
    "WAKE TOKEN",
    "STEPSHOW ID s",
    "WRITE TOKEN s a b",
    "FOLLOW ID s FROM 1 COUNT 2 TIMEOUT 5",
    "FOLLOW ID s COUNT 2 TIMEOUT 0",
    "QLEN q",
    "QSTAT q",
    "QPEEK q -3",
    "PAUSE q state",
    "PAUSE q in",
    "QCONFIG q",
    "QCONFIG q lease 5s attempts 2",
    "QLIMIT q t",
    "QLIMIT q t CONCURRENCY 0 RATE 5/1s",
    "QLIMITS q",
    "QDELETE q",
    "TDELETE t",
    "CHECKIN w INSTANCE 1 KIND k HOST h PID 2 SLOTS 3 RUNNING 4 DRAINING LEAVE",
    "CHECKIN w INSTANCE 1 SLOTS 3 MATCH QUEUE q QUEUE r TOPIC t",
    "WORKERS",
    "DRAIN w",
    "CRON RUN n",
    "CRON PAUSE n",
    "CRON RESUME n",
    "CRON GET n",
    "SHOW ID",
    "HISTORY ID",
    "JSCAN 9 COUNT 2 BUSYLOOP QUEUE q ORDERED LATEST" + every_filter + " REPLY all",
    "QSCAN 9 COUNT 2 MINLEN 1 MAXLEN 0 IMPORTRATE 1 REPLY all",
    "CRON SET n @daily q b TZ UTC OVERLAP skip CATCHUP all KEY k",
    "CRON DEL n",
    "CRON LIST",
    "CRON NEXT @daily TZ UTC AFTER 2030-01-01T00:00:00Z COUNT 2",
    "TADD t b KEY k DEDUP d",
    "TBATCH t KEY k BODIES a BODIES",
    "TREAD t 1 7 COUNT 2 TIMEOUT 0",
    "TREAD t 1 LATEST COUNT 2",
    "TREAD t 1 TIME 2030-01-01T00:00:00Z COUNT 2",
    "TPOLL t g m COUNT 2 TIMEOUT 5 LEASE 1s REWIND",
    "TCOMMIT t g m 1 2 3",
    "TJOIN t g m LEASE 1s",
    "TLEAVE t g m",
    "TSEEK t g EARLIEST",
    "TSEEK t g OFFSET 1 0",
    "TDELGROUP t g",
    "TSUBSCRIBE t q FROM EARLIEST FILTER body>1",
    "TUNSUBSCRIBE t q",
    "TCONFIG t",
    "TCONFIG t partitions 2",
    "TSTAT t",
    "TSCAN 9 COUNT 2",
    "QTOP NAME n SORT load REVERSE SKIP 1 COUNT 0 MAXAGE 0s",
    "QTREND QUEUE q",
    "WHOAMI",
    "INFO cpu",
    "CLUSTER NODES",
    "CLUSTER STATUS",
    "CLUSTER REMOVE n",
    "TREE",
    "RESTART p",
    "ADVANCE 1s",
    "BACKUP BEGIN",
    "BACKUP READ 1 2 3",
    "BACKUP END 1",
    "PING",
    "ECHO e",
    "QUIT",
    "MULTI",
    "EXEC",
    "DISCARD",
    "AUTH p",
    "HELLO 3",
    "CLIENT ID",
    "COMMAND"};

TEST(Requests, AreSpelledAsTheyWereRead) {
  std::set<const AnySpec*> tried;
  for (const std::string& line : samples) {
    const ParsedRequest parsed = parse(line);
    ASSERT_FALSE(parsed.error) << line << ": " << parsed.error->message;
    tried.insert(parsed.spec);
    Words words{std::string{parsed.spec->command}};
    if (!parsed.spec->subcommand.empty()) words.emplace_back(parsed.spec->subcommand);
    Parameters parameters{Dialect::resp};
    parsed.invocation->bind(parameters);
    spell_parameters(parameters, words);
    EXPECT_EQ(words, split(line));
  }
  for (const CommandInfo& command : commands()) {
    for (const AnySpec* spec : command.specs)
      EXPECT_TRUE(tried.contains(spec) || spec->is_http_only) << command.name << " has no sample";
  }
}

TEST(Requests, ReachWhatTheirParametersName) {
  const auto reach = [](const std::string& line) {
    const ParsedRequest parsed = parse(line);
    Parameters parameters{Dialect::resp};
    parsed.invocation->bind(parameters);
    return reach_of(parameters);
  };
  const Reach finish = reach("FINISH TOKEN THEN q b THEN r b EMIT t b");
  EXPECT_THAT(finish.names, ElementsAre("q", "r", "t"));
  EXPECT_THAT(finish.jobs, ElementsAre(some_job));
  EXPECT_THAT(reach("GETJOB MATCH FROM a* b").globs, ElementsAre("a*", "b"));
  EXPECT_THAT(reach("QCONFIG q events-topic e dead-letter-queue d").names,
              ElementsAre("q", "d", "e"));
}

TEST(Requests, ThatChangeNoActorSuitAnOlderCluster) {
  const ParsedRequest parsed = parse("FINISH TOKEN RESULT r THEN q b");
  Parameters parameters{Dialect::resp};
  parsed.invocation->bind(parameters);
  EXPECT_THAT(reach_of(parameters).names, ElementsAre("q"));
  EXPECT_FALSE(finish_job.request_of(*parsed.invocation).change);
  EXPECT_FALSE(finish_job.request_of(*parsed.invocation).next);
}

RespValue take_value(std::string_view& wire) {
  const char type = wire.front();
  const std::string line{wire.substr(1, wire.find('\r') - 1)};
  wire.remove_prefix(line.size() + 3);
  if (type == '+' || type == '-')
    return {type == '+' ? RespValue::Kind::text : RespValue::Kind::error, line};
  const std::int64_t number = std::stoll(line);
  if (type == ':') return {.kind = RespValue::Kind::number, .integer = number};
  if (number < 0) return {};
  RespValue value{type == '$' ? RespValue::Kind::text : RespValue::Kind::list};
  if (type == '$') {
    value.bytes = wire.substr(0, number);
    wire.remove_prefix(number + 2);
  }
  while (type == '*' && std::ssize(value.items) < number) value.items.push_back(take_value(wire));
  return value;
}

/// Returns the reply as a client has it, once that is seen to be written as the server's was.
template <class Request, class Reply>
auto carried(const Spec<Request, Reply>& spec, typename Spec<Request, Reply>::Value sent,
             const Request& request = {}) {
  const auto write = [&](auto& value) {
    std::string wire;
    write_resp({wire, RespVersion::resp2}, spec,
               typename Spec<Request, Reply>::Answer{spec, value, request});
    return wire;
  };
  const std::string wire = write(sent);
  std::string_view unread = wire;
  auto received =
      std::optional<decltype(sent)>{*read_reply(spec, request, take_value(unread))}.value();
  EXPECT_EQ(write(received), wire);
  return received;
}

TEST(Replies, AreReadAsTheyWereWritten) {
  const JobInfo job{.id = some_job,
                    .queue = "q",
                    .status = Status::dead,
                    .attempt = 2,
                    .tally = {1, 2, 3, 4, 5, 6},
                    .created = WallTime{5s},
                    .finished = WallTime{6s},
                    .delay = 1s,
                    .expires_within = 9s,
                    .body = std::string("a\0b", 3),
                    .scheduling = Scheduling{.priority = -1, .key = "k", .needs = {{"gpu", 1}}},
                    .parent = some_job,
                    .parked = true};
  EXPECT_EQ(carried(get_job, {job, 1, {"node"}, 7ms, "ttl=9s"}).job.body, job.body);
  EXPECT_EQ(carried(list_jobs, {9, {some_job}}).ids.at(0), some_job);
  EXPECT_EQ(
      carried(get_history, {{Event{WallTime{1s}, Event::Kind::undo_ended}}}).events.at(0).kind,
      Event::Kind::undo_ended);
  EXPECT_EQ(carried(get_queue, {.name = "q", .counts = {{1, 2, 3}}, .pause = {.out = true}})
                .counts[Status::ready],
            2);
  EXPECT_EQ(carried(get_queue_settings, {.settings = {.rate = Rate{5, 1s}}}).settings.rate->count,
            5);
  EXPECT_EQ(
      carried(list_schedules, {{{.next = WallTime{60s}, .tally = {1, 2, 3}}}}).at(0).tally.missed,
      2);
  const ScheduleReport schedule = carried(get_schedule, {{.paused = true}, {{"key", "a,b=c"}}});
  EXPECT_TRUE(*schedule.paused);
  EXPECT_EQ(schedule.options.at(0).text, "a,b=c");
  const TenantList tenants{{{"a", {0, std::nullopt}}, {"b", {std::nullopt, Rate{2, 3s}}}}};
  for (std::size_t i = 0; i < 2; ++i)
    EXPECT_EQ(carried(list_tenants, tenants).tenants.at(i).limits, tenants.tenants.at(i).limits);
  EXPECT_THAT(carried(list_workers, {{{.queues = {"q", "r"}}}}).at(0).worker.queues,
              ElementsAre("q", "r"));
  EXPECT_EQ(*carried(get_history, {{Event{.took = 5ms}}}).events.at(0).took, 5ms);
  EXPECT_EQ(
      carried(renew_leases, {{Error{ErrorCode::stale, "no"}}, {.left = 5ms}}).at(0).error->code,
      ErrorCode::stale);

  const LeaseJobs lease{.fetch = {}, .with_counters = true, .with_details = true};
  EXPECT_EQ(carried(lease_jobs, {{Grant{some_job, Fence{3}, "q", "b"}}}, lease).grants.at(0).fence,
            Fence{3});
  EXPECT_TRUE(carried(lease_jobs, {}, lease).grants.empty());

  RecordRun run{.partition = 1, .first = 7, .count = 2};
  pack_record(run.packed, {.body = "a", .wall = 5ms});
  pack_record(run.packed, {"k", "b"});
  EXPECT_EQ(carried(poll_group, {{run}, {4}}).runs.at(0).count, 2);
  const TopicInfo topic{"t",        {.partitions = 1},
                        true,       {{0, 5, 9, 100}},
                        {{"q", 3}}, {{"g", 2, {"m"}, {{0, "m", 1, 2}}}}};
  EXPECT_EQ(carried(get_topic, report_of(topic)).missed.at("g"), 3);

  EXPECT_EQ(
      carried(get_cluster, {{{.id = "n", .up = true}}, {{0, "n", {"n"}}, {1}}}).shards.at(0).leader,
      "n");
  EXPECT_EQ(carried(get_tree, {{"n", true, {.path = "a", .children = {{.path = "a/b"}}}}})
                .at(0)
                .root.children.at(0)
                .path,
            "a/b");
}

TEST(Replies, OfTasksAreReadAsTheyWereWritten) {
  using Kind = StepEntry::Kind;
  using State = StepEntry::State;
  const StepEntry retrying{"a", Kind::step, State::retrying, 1, "e", 2, 3ms};
  const StepEntry won{"b", Kind::first, State::signal, 2, "p", 0, std::nullopt, "go"};
  const StepEntry map{
      .name = "c",
      .kind = Kind::map,
      .state = State::done,
      .total = 2,
      .children = {{"c/0", some_job, Status::succeeded, "r"}, {"c/1", {}, Status::cancelled, "e"}}};
  const RecordPage page{9, {retrying, won, map, {"large", Kind::step, State::done}}};

  const RecordPage read = carried(read_record, page);
  EXPECT_EQ(read.next, 9);
  EXPECT_EQ(read.entries.at(0).due, 3ms);
  EXPECT_EQ(read.entries.at(1).winner, "go");
  EXPECT_EQ(read.entries.at(2).children.at(1).id, JobId{});
  EXPECT_FALSE(read.entries.at(3).value);
  EXPECT_EQ(carried(show_step, retrying).failures, 2);
  EXPECT_EQ(carried(first_step, won).value, "p");
  EXPECT_EQ(carried(exchange_steps, {true, 0ms, {won}}).due_in, 0ms);
  EXPECT_FALSE(carried(exchange_steps, {}).due_in);
  EXPECT_TRUE(carried(follow_stream, {2, {"a", ""}, true}).ended);

  LeaseJobs lease{.fetch = {}, .with_details = true};
  lease.fetch.lease.with_record = WithRecord{7};
  Grant grant{some_job, Fence{3}, "q", "b"};
  EXPECT_FALSE(carried(lease_jobs, {{grant}}, lease).grants.at(0).resumption);
  for (const std::optional<Fence> resumes : {std::optional{Fence{2}}, {}}) {
    grant.resumption = Resumption{resumes, page, 5};
    const Resumption resumption = *carried(lease_jobs, {{grant}}, lease).grants.at(0).resumption;
    EXPECT_EQ(resumption.resumes, resumes);
    EXPECT_EQ(resumption.record.entries.size(), page.entries.size());
    EXPECT_EQ(resumption.written, 5);
  }
}

TEST(Replies, OfActorsAreReadAsTheyWereWritten) {
  const ActorInfo actor{"q", "\xff",   "",           0,   1,   {{"t", 5ms, "b", true}},
                        2,   some_job, WallTime{6s}, "w", true};
  EXPECT_EQ(carried(get_actor, actor).state, "");
  EXPECT_EQ(carried(get_actor, actor).handled, actor.handled);
  EXPECT_FALSE(carried(get_actor, {}).current);
  EXPECT_TRUE(carried(list_actors, {{actor}, "n"}).actors.at(0).timers.empty());
  EXPECT_TRUE(
      carried(list_actors, {{actor}}, {.with_payloads = true}).actors.at(0).timers.at(0).fired);
  EXPECT_EQ(carried(ask_actor, {some_job, Status::dead, "", "e"}).error, "e");
  EXPECT_FALSE(carried(ask_actor, {some_job}).status);
  EXPECT_THAT(carried(host_actors, {{7, UINT64_MAX}}).keepers, ElementsAre(7, UINT64_MAX));
  EXPECT_TRUE(has_actors(carried(get_queue, {.settings = {.actors = true}})));
  EXPECT_FALSE(has_actors(carried(get_queue, {})));

  LeaseJobs lease{.fetch = {}};
  lease.fetch.lease.with_state = WithState{2};
  Grant grant{some_job, Fence{3}, "q", "b"};
  for (const GrantedState& sent :
       {GrantedState{}, {.value = ""}, {.follows = true}, {.withheld = true}}) {
    grant.state = sent;
    const GrantedState state = *carried(lease_jobs, {{grant}}, lease).grants.at(0).state;
    EXPECT_EQ(std::tie(state.value, state.follows, state.withheld),
              std::tie(sent.value, sent.follows, sent.withheld));
  }
}

TEST(Replies, OfAnotherShapeAreRefused) {
  const RespValue text{RespValue::Kind::text, "PONG"};
  EXPECT_THROW((void)read_reply(get_job, {}, text), MalformedReply);
  EXPECT_THROW((void)read_reply(get_tree, {}, text), MalformedReply);
  EXPECT_THROW((void)read_reply(fail_job, {}, text), MalformedReply);
  EXPECT_THROW((void)read_reply(add_record, {}, {RespValue::Kind::list}), MalformedReply);
  EXPECT_THROW((void)read_reply(add_record, {}, RespValue{}), MalformedReply);
}

}  // namespace
}  // namespace muster::protocol
