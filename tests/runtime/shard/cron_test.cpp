// Schedules on a node's real router and replicas, and a virtual clock.

#include <gmock/gmock.h>

#include "runtime/model/cron/cron_rules.hpp"
#include "runtime/model/encoding.hpp"
#include "runtime/replication/replica/cron_planner.hpp"
#include "runtime/shard/machine.hpp"
#include "runtime/storage/memory.hpp"
#include "tests/runtime/audit/audit.hpp"
#include "tests/runtime/rig.hpp"

namespace muster::runtime::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* each_second = "* * * * * *";

/// The clock starts at a midnight. Each schedule's queue has its name, unless it names another.
class Cron : public testing::Test {
 protected:
  void TearDown() override {
    rig.flush();
    for (ShardId shard = 0; shard < rig.shards(); ++shard) audit(read_all(rig.store(shard)));
  }

  Reply try_set(Schedule schedule) {
    if (schedule.job.queue.empty()) schedule.job.queue = schedule.name;
    return rig.ask(Command{CronCommand{SetSchedule{std::move(schedule)}}});
  }

  void set(Schedule schedule) {
    ASSERT_TRUE(std::holds_alternative<Done>(try_set(std::move(schedule))));
  }

  std::uint64_t remove(const std::string& name) {
    return std::get<Count>(rig.ask(Command{CronCommand{DeleteSchedule{name}}})).jobs;
  }

  std::map<std::string, ScheduleInfo> list() {
    std::map<std::string, ScheduleInfo> all;
    ScanSchedules scan;
    do {
      const auto page = std::get<SchedulePage>(rig.ask(Query{scan}));
      for (const ScheduleInfo& info : page.schedules) all[info.schedule.name] = info;
      scan.cursor = page.cursor;
    } while (scan.cursor != 0);
    return all;
  }

  std::vector<Grant> fetch(const std::string& queue, std::uint32_t count = 10'000) {
    return std::get<Leased>(rig.ask(Fetch{{{queue}, count}, 0ms})).grants;
  }

  /// Deletes a queue's jobs. Returns the time that each was for, such as "10-04T00:00:01".
  std::vector<std::string> take(const std::string& queue) {
    std::vector<std::string> times;
    Bulk removal{Bulk::Action::remove};
    for (const Grant& grant : fetch(queue)) {
      const auto history = std::get<Timeline>(rig.ask(Query{ShowHistory{grant.id}}));
      const std::string& cause = history.events.at(0).detail;
      times.push_back(cause.substr(cause.size() - 15, 14));
      removal.jobs.push_back(grant.token());
    }
    rig.ask(Command{std::move(removal)});
    return times;
  }

  void go_to(const char* time) {
    rig.step_wall_clock(parse_time(time).value_or(WallTime{}) - rig.wall());
  }

  /// Hours pass as a run of outages, since to live through them takes too long.
  void pass(std::chrono::minutes duration, std::chrono::minutes stride) {
    for (; duration > 0min; duration -= stride) rig.crash(stride);
  }

  Rig rig{4};
};

TEST_F(Cron, AddsAJobAtEachTimeAndNotBefore) {
  set({.name = "tick",
       .expression = "*/10 * * * * *",
       .job = {"mail", std::string(2000, 'b'), {.scheduling = Scheduling{.tenant = "ada"}}}});
  EXPECT_EQ(list().at("tick").next, Rig::first_day + 10s);
  rig.advance(9999ms);
  EXPECT_THAT(take("mail"), IsEmpty());
  rig.advance(11s);
  EXPECT_THAT(take("mail"), ElementsAre("10-04T00:00:10", "10-04T00:00:20"));
  rig.advance(10s);
  const Grant job = fetch("mail").at(0);
  EXPECT_EQ(job.body, std::string(2000, 'b'));
  EXPECT_EQ(job.scheduling->tenant, "ada");
  const ScheduleInfo info = list().at("tick");
  EXPECT_EQ(info.tally.fired, 3);
  EXPECT_EQ(info.last, Rig::first_day + 30s);

  EXPECT_EQ(remove("tick"), 1);
  EXPECT_EQ(remove("tick"), 0);
  rig.advance(20s);
  EXPECT_THAT(take("mail"), IsEmpty());
}

TEST_F(Cron, StaysPausedThroughASetAndOwesNothingAfterwards) {
  const auto pause = [this](const char* name, bool paused) {
    return std::get<Count>(rig.ask(Command{CronCommand{PauseSchedule{name, paused}}})).jobs;
  };
  set({.name = "tick", .expression = each_second, .catch_up = CatchUp::all});
  EXPECT_EQ(pause("tick", true), 1);
  EXPECT_EQ(pause("other", true), 0);
  set({.name = "tick", .expression = "*/2 * * * * *", .catch_up = CatchUp::all});
  rig.crash(9s);
  EXPECT_THAT(take("tick"), IsEmpty());
  EXPECT_TRUE(*list().at("tick").paused);
  EXPECT_EQ(list().at("tick").next, std::nullopt);

  EXPECT_EQ(pause("tick", false), 1);
  rig.advance(1500ms);
  EXPECT_THAT(take("tick"), ElementsAre("10-04T00:00:10"));
  EXPECT_EQ(list().at("tick").tally.missed, 0);
}

TEST_F(Cron, RunsOnRequestWithItsWholeBodyAndItsRuleForOverlaps) {
  const auto run = [this](const char* name) {
    return rig.ask(Command{CronCommand{RunSchedule{name}}});
  };
  const std::string body(5000, 'b');
  set({.name = "b", .expression = "@yearly", .overlap = Overlap::skip, .job = {"mail", body}});
  const JobId id = std::get<Added>(run("b")).id;
  EXPECT_THAT(std::get<Error>(run("b")).message, HasSubstr(to_string(id)));
  EXPECT_TRUE(std::holds_alternative<Nothing>(run("other")));
  EXPECT_EQ(fetch("mail").at(0).body, body);
  EXPECT_EQ(std::get<Timeline>(rig.ask(Query{ShowHistory{id}})).events.at(0).detail,
            "schedule 'b', on request");
  EXPECT_EQ(list().at("b").tally.fired, 0);
}

TEST_F(Cron, WritesNothingBetweenItsTimes) {
  set({"hourly", "@hourly"});
  const LogIndex before = rig.entries();
  rig.advance(1min);
  EXPECT_EQ(rig.entries(), before);
}

TEST_F(Cron, SettingItAgainNeitherLosesNorRepeatsATime) {
  const Schedule schedule{.name = "s", .expression = each_second, .catch_up = CatchUp::all};
  set(schedule);
  for (int n = 0; n < 6; ++n) {
    rig.advance(500ms);
    set(schedule);
  }
  EXPECT_THAT(take("s"), ElementsAre("10-04T00:00:01", "10-04T00:00:02", "10-04T00:00:03"));
  set({"s", "*/3 * * * * *"});
  rig.advance(4s);
  EXPECT_THAT(take("s"), ElementsAre("10-04T00:00:06"));
  EXPECT_EQ(list().at("s").tally.fired, 4);
}

TEST_F(Cron, ABadScheduleIsRefusedAndChangesNothing) {
  set({"s", "@daily"});
  const auto refusal = [&](Schedule schedule) {
    return std::get<Error>(try_set(std::move(schedule))).message;
  };
  const auto with = [](Scheduling names) {
    return NewJob{.options{.scheduling = std::move(names)}};
  };
  EXPECT_THAT(refusal({"s", "0 0 30 2 *"}), HasSubstr("never fire"));
  EXPECT_THAT(refusal({"s", "@hourly", "Mars/Olympus"}), HasSubstr("unknown time zone"));
  EXPECT_THAT(refusal({"", "@hourly"}), HasSubstr("name is empty"));
  EXPECT_THAT(refusal({.name = "s", .expression = "@hourly", .job = with({.at = rig.wall()})}),
              HasSubstr("cannot have AT"));
  EXPECT_THAT(refusal({"s", "@hourly", "UTC", Overlap::skip, {}, with({.unique = "u"})}),
              HasSubstr("OVERLAP skip excludes"));
  EXPECT_EQ(list().at("s").schedule.expression, "@daily");
}

TEST_F(Cron, OverlapSkipWaitsForThePreviousJobOnAnyShardAndCounts) {
  const std::vector<std::string> queues{"mail", "b", "bills", "sms"};
  const auto name_for = [](const std::string& queue) {
    return std::string(512 - queue.size(), 's') + queue;
  };
  for (const std::string& queue : queues)
    set({name_for(queue), each_second, "UTC", Overlap::skip, {}, {queue}});
  set({"mail", each_second, "UTC", Overlap::skip, {}, {"audit"}});
  rig.set_post(Rig::Post::twice);
  rig.advance(3s);
  for (const char* queue : {"mail", "b", "bills", "sms", "audit"})
    EXPECT_THAT(take(queue), ElementsAre("10-04T00:00:01")) << queue;
  rig.advance(1s);
  EXPECT_THAT(take("sms"), ElementsAre("10-04T00:00:04"));
  ASSERT_EQ(list().size(), 5);
  for (const auto& [name, info] : list()) {
    EXPECT_EQ(info.tally.fired, 2);
    EXPECT_EQ(info.tally.overlapped, 2);
  }
}

TEST_F(Cron, NoonIsNoonOnEitherSideOfBothChanges) {
  const auto two_days = [&](const char* from, const char* zone) {
    remove("noon");
    go_to(from);
    set({"noon", "0 12 * * *", zone});
    pass(48h, 1h);
    return take("noon");
  };
  EXPECT_THAT(two_days("2025-03-08T00:00:00Z", "America/New_York"),
              ElementsAre("03-08T17:00:00", "03-09T16:00:00"));
  EXPECT_THAT(two_days("2025-03-29T00:00:00Z", "Europe/Berlin"),
              ElementsAre("03-29T11:00:00", "03-30T10:00:00"));
  EXPECT_THAT(two_days("2025-10-25T00:00:00Z", "Europe/Berlin"),
              ElementsAre("10-25T10:00:00", "10-26T11:00:00"));
  EXPECT_THAT(two_days("2025-11-01T00:00:00Z", "America/New_York"),
              ElementsAre("11-01T16:00:00", "11-02T17:00:00"));
}

TEST_F(Cron, TheMissingAndTheRepeatedHourEachFireOnceAndPauseNothing) {
  const auto four_hours = [&](const char* from) {
    go_to(from);
    for (const char* expression : {"30 1 * * *", "30 2 * * *", "*/5 * * * *"}) {
      set({expression, expression, "America/Los_Angeles"});
    }
    pass(4h, 5min);
    EXPECT_EQ(take("*/5 * * * *").size(), 48);
  };
  four_hours("2025-03-09T08:00:00Z");
  EXPECT_THAT(take("30 1 * * *"), ElementsAre("03-09T09:30:00"));
  EXPECT_THAT(take("30 2 * * *"), ElementsAre("03-09T10:00:00"));
  for (const auto& [name, info] : list()) remove(name);
  four_hours("2025-11-02T07:00:00Z");
  EXPECT_THAT(take("30 1 * * *"), ElementsAre("11-02T08:30:00"));
  EXPECT_THAT(take("30 2 * * *"), ElementsAre("11-02T10:30:00"));
}

TEST_F(Cron, ATimeInAnElectionFiresLateAndThoseOfAnOutageFollowTheRule) {
  for (const CatchUp rule : {CatchUp::none, CatchUp::last, CatchUp::all})
    set({.name = std::string{name(rule)}, .expression = "*/10 * * * * *", .catch_up = rule});
  rig.advance(9900ms);
  rig.crash(2100ms);
  for (const char* queue : {"none", "last", "all"})
    EXPECT_THAT(take(queue), ElementsAre("10-04T00:00:10")) << queue;

  rig.crash(53s);
  EXPECT_THAT(take("none"), IsEmpty());
  EXPECT_THAT(take("last"), ElementsAre("10-04T00:01:00"));
  EXPECT_THAT(take("all"), ElementsAre("10-04T00:00:20", "10-04T00:00:30", "10-04T00:00:40",
                                       "10-04T00:00:50", "10-04T00:01:00"));
  EXPECT_EQ(list().at("none").tally.missed, 5);
  EXPECT_EQ(list().at("last").tally.missed, 4);
  EXPECT_EQ(list().at("all").tally.missed, 0);
}

TEST_F(Cron, CatchingUpOnAYearFiresOnlyTheLatestTimesAndCountsTheRest) {
  set({"s", each_second, "Europe/Berlin", {}, CatchUp::all, {"s", std::string(20'000, 'b')}});
  rig.crash(365 * 24h);
  const ScheduleInfo info = list().at("s");
  EXPECT_EQ(info.tally.fired, limits::caught_up);
  EXPECT_EQ(info.tally.missed, 365 * 86'400 - limits::caught_up);
  EXPECT_EQ(info.last, rig.wall());
  EXPECT_EQ(info.schedule.job.body.size(), limits::listed_body_bytes);
}

TEST_F(Cron, MoreSchedulesThanAnEntryTakesAllFire) {
  constexpr std::size_t schedules = 1200;
  for (std::size_t n = 0; n < schedules; ++n)
    set({.name = std::to_string(n), .expression = "5 0 0 * * *", .job = {"mail"}});
  rig.advance(5s);
  EXPECT_EQ(list().size(), schedules);
  EXPECT_EQ(fetch("mail").size(), schedules);
}

TEST_F(Cron, StepsOfTheClockNeitherFloodNorStopItNorEndALease) {
  set({.name = "s", .expression = each_second, .catch_up = CatchUp::all});
  rig.ask(Command{Add{{"mail", "held", {.ttl = 1h}}}});
  rig.ask(Command{Add{{"b", "finished"}}});
  const Grant held = fetch("mail").at(0);
  const Grant finished = fetch("b").at(0);
  rig.ask(Command{Finish{finished.token()}});

  rig.step_wall_clock(25h);
  rig.advance(2500ms);
  EXPECT_THAT(take("s"), ElementsAre("10-05T01:00:00", "10-05T01:00:01", "10-05T01:00:02"));
  rig.step_wall_clock(-25h);
  rig.advance(2s);
  EXPECT_THAT(take("s"), ElementsAre("10-04T00:00:03", "10-04T00:00:04"));
  rig.step_wall_clock(-1h);
  rig.advance(2s);
  EXPECT_THAT(take("s"), ElementsAre("10-03T23:00:05", "10-03T23:00:06"));

  EXPECT_TRUE(std::holds_alternative<JobInfo>(rig.ask(Query{ShowJob{finished.id}})));
  EXPECT_TRUE(std::holds_alternative<Done>(rig.ask(Command{Finish{held.token()}})));
}

TEST_F(Cron, AStepBackThatIsSmallOrShorterThanThePeriodRepeatsNothing) {
  set({"often", each_second});
  rig.advance(5s);
  rig.step_wall_clock(-4s);
  rig.advance(5s);
  EXPECT_THAT(take("often"), ElementsAre("10-04T00:00:01", "10-04T00:00:02", "10-04T00:00:03",
                                         "10-04T00:00:04", "10-04T00:00:05", "10-04T00:00:06"));
  remove("often");

  set({"daily", "10 0 0 * * *"});
  rig.advance(5s);
  rig.step_wall_clock(-1h);
  rig.advance(2s);
  pass(25h, 1h);
  EXPECT_THAT(take("daily"), ElementsAre("10-04T00:00:10", "10-05T00:00:10"));
}

TEST_F(Cron, AScheduleThatWasSetUnderAWrongClockFollowsItsCorrection) {
  rig.step_wall_clock(365 * 24h);
  set({"s", "*/10 * * * * *"});
  rig.step_wall_clock(-365 * 24h);
  rig.advance(11s);
  EXPECT_THAT(take("s"), ElementsAre("10-04T00:00:10"));
}

/// What several leaders in turn might have logged.
class CronLog : public testing::Test {
 protected:
  static LogTime at(Micros time) { return {ActiveTime{time}, ElapsedTime{time}, WallTime{time}}; }

  void command(Micros time, const Schedule& schedule) {
    const std::vector<Command> commands{CronCommand{SetSchedule{schedule}}};
    runtime::apply(state, {at(time), 1, false, {{SessionId{1}, ++batch, 0, encode(commands)}}});
  }

  Entry plan(Micros time, bool low_on_space = false) {
    return {.time = at(time), .plans = plan_schedules(state, at(time), low_on_space)};
  }

  [[nodiscard]] std::uint64_t jobs() const { return state.header.counts.unfinished(); }

  MemoryStateStore store;
  State state{store, 0, 1};
  std::uint64_t batch = 0;
};

TEST_F(CronLog, OfTwoLeadersPlansForOneTimeOnlyTheFirstCounts) {
  command(0s, {"s", each_second});
  const Entry first = plan(1s);
  const Entry second = plan(1200ms);
  ASSERT_EQ(second.plans.at(0).times, first.plans.at(0).times);
  for (const Entry& entry : {first, second, first}) runtime::apply(state, entry);
  EXPECT_EQ(jobs(), 1);
}

TEST_F(CronLog, APlanThatAChangeHasOvertakenIsMadeAgain) {
  command(0s, {"s", each_second});
  const Entry overtaken = plan(1s);
  command(1s, {"s", each_second});
  runtime::apply(state, overtaken);
  EXPECT_EQ(jobs(), 0);
  runtime::apply(state, plan(1s));
  EXPECT_EQ(jobs(), 1);
}

TEST_F(CronLog, AFullShardRefusesANewScheduleButStillReplacesOne) {
  const auto reply = [&] { return state.sessions.at(1).unconfirmed.back().replies.at(0); };
  state.header.schedules = limits::schedules - 1;
  command(0s, {"last", each_second});
  command(0s, {"one-more", each_second});
  EXPECT_EQ(std::get<Error>(reply()).code, ErrorCode::too_big);
  command(0s, {"last", "@daily"});
  EXPECT_TRUE(std::holds_alternative<Done>(reply()));
}

TEST_F(CronLog, ANearlyFullDiskPutsATimeOff) {
  command(0s, {"s", "@hourly"});
  const Entry held_back = plan(1h, true);
  runtime::apply(state, held_back);
  EXPECT_THAT(held_back.plans.at(0).error, HasSubstr("nearly full"));
  EXPECT_EQ(jobs(), 0);
  runtime::apply(state, plan(1h + 5s));
  EXPECT_EQ(jobs(), 1);
}

TEST_F(CronLog, ALeaderThatLacksTheZoneSaysSoAndDoesNotSpin) {
  command(0s, {"s", each_second, "Mars/Olympus"});
  const Entry entry = plan(1s);
  runtime::apply(state, entry);
  EXPECT_THAT(entry.plans.at(0).error, HasSubstr("unknown time zone"));
  EXPECT_THAT(plan(2s).plans, IsEmpty());
}

}  // namespace
}  // namespace muster::runtime::test
