// Handlers that stay in memory while their tasks wait.

#include "tests/api/tasks.hpp"
#include "tests/api/tree_entries.hpp"
#include "tests/runtime/scratch_folder.hpp"

namespace muster::tests {
namespace {

class Warm : public Tasks {
 protected:
  /// Handlers that note when they start and are unwound, and that hold their body while they wait.
  void work_waiters() {
    node_.work<std::string>("tasks", pool_, [this](Context& job, const std::string& body) {
      note("start " + body.substr(0, 1));
      try {
        job.await("go");
      } catch (const Interrupted&) {
        EXPECT_TRUE(job.stop_requested());
        note("drop " + body.substr(0, 1));
        ++dropped_;
        throw;
      }
    });
  }

  Job add_waiter(const std::string& body, const JobOptions& options = {}) {
    Job job = node_.add("tasks", body, options);
    node_.drain();
    return job;
  }

  void expect_only_the_last_two_to_stay(std::size_t bytes) {
    work_waiters();
    std::vector<Job> jobs;
    for (const char name : {'a', 'b', 'c'}) jobs.push_back(add_waiter(std::string(bytes, name)));
    eventually([&] { return dropped_ == 1; });
    EXPECT_THAT(ran(), ElementsAre("start a", "start b", "start c", "drop a"));
    for (const Job& job : jobs) job.signal("go");
    EXPECT_THAT(ran(), ElementsAre("start a"));
    EXPECT_EQ(node_.counts("tasks"), QueueCounts{.succeeded = 3});
  }

  void TearDown() override { node_.shutdown(); }

  std::atomic<int> dropped_ = 0;
};

TEST_F(Warm, AHandlerStartsOnceAndItsContextFollowsTheLease) {
  pool_.concurrency = 3;
  const Job job = start([&](Context& job) {
    note("start");
    for (int turn = 0; turn < 20; ++turn) {
      const std::uint64_t fence = job.fence();
      job.sleep(std::to_string(turn), 1h);
      EXPECT_GT(job.fence(), fence);
      EXPECT_EQ(job.attempt(), 1U);
      EXPECT_FALSE(job.stop_requested());
    }
  });
  node_.advance(20h);
  EXPECT_THAT(ran(), ElementsAre("start"));
  EXPECT_EQ(job.info().status, Status::succeeded);
}

TEST_F(Warm, AHandlerThatWaitsHoldsNoSlotAndNoShareOfTheOffers) {
  pool_.offers = {{"gpu", 1}};
  work_waiters();
  add_waiter("a", {.needs = {{"gpu", 1}}});
  add_waiter("b", {.needs = {{"gpu", 1}}});
  EXPECT_THAT(ran(), ElementsAre("start a", "start b"));
}

TEST_F(Warm, HandlersAreBoundedByTheirNumber) {
  pool_.max_warm = 2;
  expect_only_the_last_two_to_stay(1);
}

TEST_F(Warm, HandlersAreBoundedByTheirBytes) {
  pool_.max_warm_bytes = 25'000;
  expect_only_the_last_two_to_stay(10'000);
}

TEST_F(Warm, AHandlerThatIsIdleIsDropped) {
  pool_.max_warm_idle = 1ms;
  work_waiters();
  const Job job = add_waiter("a");
  eventually([&] { return dropped_ == 1; });
  job.signal("go");
  EXPECT_THAT(ran(), ElementsAre("start a", "drop a", "start a"));
}

TEST(WarmOnARealClock, AHandlerThatWouldOutsleepItsIdleTimeDoesNotStay) {
  const runtime::test::ScratchFolder folder;
  std::atomic<int> dropped_hours = 0;
  Node node = Node::open(folder / "data");
  node.work<int>("tasks", {.max_warm_idle = 2h}, [&](Context& job, int hours) {
    try {
      job.sleep("nap", hours * 1h);
    } catch (const Interrupted&) {
      dropped_hours += hours;
    }
  });
  node.add_many("tasks", std::vector{1, 3});
  eventually([&] { return node.counts("tasks").waiting == 2 && dropped_hours > 0; });
  EXPECT_EQ(dropped_hours, 3);
  node.shutdown();
  EXPECT_EQ(dropped_hours, 4);
}

TEST(WarmOnARealClock, AVeryShortSleepLastsItsTime) {
  const runtime::test::ScratchFolder folder;
  Node node = Node::open(folder / "data");
  node.work<int>("tasks", [](Context& job, int turns) {
    for (int turn = 0; turn < turns; ++turn) {
      const auto began = std::chrono::steady_clock::now();
      job.sleep(std::to_string(turn), 2ms);
      EXPECT_GE(std::chrono::steady_clock::now() - began, 2ms);
    }
  });
  node.add("tasks", 50);
  eventually([&] { return node.counts("tasks").succeeded == 1; });
}

TEST_F(Warm, ShutdownUnwindsHandlersBeforeItReturns) {
  work_waiters();
  add_waiter("a");
  add_waiter("b");
  node_.shutdown();
  EXPECT_EQ(dropped_, 2);
}

TEST_F(Warm, ATokenFromBeforeAWaitIsSetWhenALaterAttemptIsStopped) {
  pool_.stall_timeout = 1min;
  const Job job = start(
      [&](Context& job) {
        const std::stop_token token = job.stop_token();
        job.sleep("nap", 1h);
        job.progress("awake");
        await_stop(token);
      },
      {.attempts = 1});
  node_.advance(1h);
  eventually([&] { return job.info().progress == "awake"; });
  node_.advance(1min);
  EXPECT_THAT([&] { job.wait(); }, throws(ErrorCode::job_failed, "no progress for 1m"));
}

TEST_F(Warm, ARestartOfTheSlotSparesAHandlerThatWaitsAndStopsOneThatRuns) {
  const Job job = start(
      [&](Context& job) {
        note("start");
        job.await("go");
        job.progress("awake");
        await_stop(job.stop_token());
      },
      {.attempts = 1});
  node_.drain();
  EXPECT_TRUE(node_.restart("pools/tasks/slot-0/worker"));
  eventually([&] {
    const TreeEntry worker = entry_at(node_.tree(), "pools/tasks/slot-0/worker");
    return worker.restarts == 1 && worker.state == supervisors::State::running;
  });
  job.signal("go");
  eventually([&] { return job.info().progress == "awake"; });
  EXPECT_TRUE(node_.restart("pools/tasks/slot-0/worker"));
  EXPECT_THAT([&] { job.wait(); }, throws(ErrorCode::job_failed, "its worker died"));
  EXPECT_THAT(ran(), ElementsAre("start"));
}

}  // namespace
}  // namespace muster::tests
