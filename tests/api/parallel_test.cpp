// Tasks that do several things at once.

#include <future>
#include <numeric>

#include "tests/api/tasks.hpp"

namespace muster::tests {
namespace {

TEST_P(WarmOrCold, AStepRunsOnceWhileItsSiblingSleepsAndFails) {
  const Gate slow;
  std::atomic<int> tries = 0;
  const Job job = start([&, slow](Context& job) {
    const auto [signature, naps, flaky] = job.all(
        step("sign",
             [&] {
               note("sign");
               slow.pass();
               return std::string{"signed"};
             }),
        [&] {
          for (const char* nap : {"1", "2", "3"}) job.sleep(nap, 1h);
          noted_step(job, "slept");
        },
        step("flaky", {.attempts = 3, .backoff_min = 1min, .backoff_max = 1min}, [&] {
          if (++tries < 3) throw std::runtime_error{"no luck"};
          return tries.load();
        }));
    note(signature + ' ' + std::to_string(flaky));
  });
  node_.advance(3h);
  eventually([&] { return job.step_value<std::string>("slept"); });
  slow.open();
  EXPECT_THAT(ran(), ElementsAre("sign", "slept", "signed 3"));
}

TEST_P(WarmOrCold, SleepsSideBySideTakeAsLongAsTheLongest) {
  const Job job = start([&](Context& job) {
    const std::vector<int> hours = job.all(std::vector{3, 1, 2}, [&](int hour) {
      job.sleep(std::to_string(hour), hour * 1h);
      noted_step(job, "after " + std::to_string(hour));
      return hour;
    });
    EXPECT_THAT(hours, ElementsAre(3, 1, 2));
  });
  node_.advance(3h - 1ms);
  EXPECT_THAT(ran(), ElementsAre("after 1", "after 2"));
  EXPECT_EQ(job.info().status, Status::waiting);
  node_.advance(1ms);
  EXPECT_EQ(job.info().status, Status::succeeded);
}

TEST_P(WarmOrCold, AThreadOfTheUsersThatComesLateWakesTheTask) {
  const Job job = start([&](Context& job) {
    auto late = std::async(std::launch::async, [&] {
      // Work outside any step, which takes longer than a run lingers by itself.
      std::this_thread::sleep_for(50ms);
      noted_step(job, "late");
    });
    job.await("go");
    late.get();
  });
  eventually([&] { return job.step_value<std::string>("late"); });
  job.signal("go");
  EXPECT_THAT(ran(), ElementsAre("late"));
  EXPECT_EQ(job.info().status, Status::succeeded);
}

TEST_F(Tasks, ABranchThatThrowsEndsTheWaitsOfTheOthersAndLosesNoRunningStep) {
  const Gate started;
  const Gate thrown;
  const Job job = start(
      [=, this](Context& job) {
        job.all([&] { job.await("never"); },
                step("slow",
                     [&] {
                       started.open();
                       thrown.pass();
                       return 1;
                     }),
                step("broken", [&] {
                  started.pass();
                  thrown.open();
                  throw std::runtime_error{"no luck"};
                }));
        note("went on");
      },
      {.attempts = 1});
  EXPECT_THAT(ran(), IsEmpty());
  EXPECT_EQ(job.info().error, "step 'broken': no luck");
  EXPECT_EQ(job.step_value<int>("slow"), 1);
}

TEST_F(Tasks, BranchesAreBounded) {
  start([](Context& job) {
    std::vector<int> items(1'000);
    std::iota(items.begin(), items.end(), 0);
    const auto take_step = [&](int n) { return job.step(std::to_string(n), [&] { return n; }); };
    EXPECT_EQ(job.all(items, take_step), items);
    items.push_back(1'000);
    EXPECT_THAT([&] { job.all(items, take_step); }, throws(ErrorCode::too_big, "use map()"));
  }).wait();
}

TEST_P(WarmOrCold, FirstUsesUpOnlyItsWinnerAndAReplayHasTheSame) {
  work_children();
  const Job job = start([&](Context& job) {
    const auto gate = job.first("gate", {signal("approve"), signal("abort"), after(72h)});
    const int other = job.await<int>("other", "approve");
    const std::string id = job.spawn("worker", "children", 1);
    const auto ended = job.first("end", {signal("abort"), child()});
    const auto quiet = job.first("quiet", {child(), signal("abort"), after(2h), after(1h)});
    EXPECT_EQ(ended.id, id);
    EXPECT_EQ(quiet.kind, First::Kind::timeout);
    note(gate.name + ' ' + std::to_string(gate.payload<int>()) + ' ' + std::to_string(other) + ' ' +
         ended.name);
  });
  node_.drain();
  job.signal("abort", 1);
  job.signal("approve", 2);
  node_.advance(1h);
  EXPECT_THAT(ran(), ElementsAre("abort 1 2 worker"));
}

TEST_P(WarmOrCold, AMapRunsSoManyChildrenAtATimeAndReturnsThemInOrder) {
  work_children();
  const Job job = start([&](Context& job) {
    EXPECT_THAT(job.map("none", "children", std::vector<int>{}), IsEmpty());
    const Context wave = job.scope("wave");
    for (const auto& each :
         wave.map<int>("n", "children", std::vector{0, 0, 2, -1}, {.parallel = 2}))
      note(each.name + '=' + (each.succeeded() ? std::to_string(each.value()) : each.error));
  });
  node_.drain();
  EXPECT_EQ(node_.counts("children"), QueueCounts{.waiting = 2});
  for (const JobInfo& each : node_.jobs("children")) node_.find(each.id).value().signal("go");
  EXPECT_THAT(ran(), ElementsAre("wave/n/0=0", "wave/n/1=0", "wave/n/2=4", "wave/n/3=negative"));
}

TEST_F(Tasks, ALargeMapIsSentAndReadInPages) {
  work_children();
  start([](Context& job) {
    std::vector<int> numbers(1'100);
    std::iota(numbers.begin(), numbers.end(), 1);
    const auto children = job.map<int>("n", "children", numbers, {.parallel = 50});
    ASSERT_EQ(children.size(), numbers.size());
    for (std::size_t i = 0; i < children.size(); ++i)
      EXPECT_EQ(children[i].value(), 2 * numbers[i]);
  }).wait();
}

TEST_F(Tasks, AnUndoableChildThatHasSucceededIsUndoneBeforeItsParent) {
  work_undos();
  node_.work<std::string>("children", [](Context& job, const std::string& name) {
    job.undo("it", {"undos", name});
  });
  const Job job = start([](Context& job) {
    job.undo("it", {"undos", "parent"});
    job.spawn("kept", "children", "kept");
    job.spawn("undone", "children", "child", {.undoable = true});
    job.await("never");
  });
  EXPECT_THAT(ran(), IsEmpty());
  job.cancel();
  eventually([&] { return node_.counts("undos").succeeded == 2; });
  EXPECT_THAT(ran(), ElementsAre("undo child", "undo parent"));
}

}  // namespace
}  // namespace muster::tests
