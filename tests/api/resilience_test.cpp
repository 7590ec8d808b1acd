// Leases, crashes and shutdown, on a real folder and the real clock.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <muster/muster.hpp>
#include <set>

#include "tests/actors/pool/waiting.hpp"
#include "tests/api/errors.hpp"

namespace muster::tests {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using RealClock = std::chrono::steady_clock;

class Resilience : public testing::Test {
 protected:
  Resilience() { EXPECT_NE(::mkdtemp(folder_.data()), nullptr); }
  ~Resilience() override { std::filesystem::remove_all(folder_); }

  std::string folder_ = testing::TempDir() + "muster-api-XXXXXX";
};

void collect(const TreeEntry& entry, std::vector<TreeEntry>& all) {
  for (const TreeEntry& child : entry.children) {
    all.push_back(child);
    collect(child, all);
  }
}

/// Everything below the root.
std::vector<TreeEntry> entries(const Node& node) {
  std::vector<TreeEntry> all;
  collect(node.tree(), all);
  return all;
}

TEST_F(Resilience, AJobOfFiveLeasesRunsOnceWhileEveryHandlerBlocksOrBurns) {
  constexpr auto lease = 1'500ms;
  std::atomic<int> starts = 0;
  auto node = Node::open(folder_);
  // More of them than the node has threads for its actors.
  node.work<bool>("long", {.concurrency = 6, .lease = lease}, [&](bool burns) {
    ++starts;
    const auto end = RealClock::now() + 5 * lease;
    if (!burns) std::this_thread::sleep_until(end);
    while (RealClock::now() < end) continue;
  });
  const std::array burns{true, true, false, false, false, false};
  for (const Job& job : node.add_many("long", burns)) job.wait();
  EXPECT_EQ(starts, 6);
}

TEST_F(Resilience, RestartingABlockedWorkerFailsItsAttemptAtOnce) {
  const Gate end;
  std::optional<Context> first;
  std::atomic<bool> started = false;
  auto node = Node::open(folder_);
  node.work<int>("work", {.lease = 1h, .stop_timeout = 1h}, [&, end](Context& job, int) {
    if (job.attempt() > 1) return;
    first = job;
    started = true;
    end.pass();
  });
  const Job job = node.add("work", 1, {.backoff_min = 1ms});
  eventually([&] { return started.load(); });

  EXPECT_TRUE(node.restart("pools/work/slot-0/worker"));
  EXPECT_TRUE(job.wait_for(30s));
  EXPECT_TRUE(first && first->stop_requested());
  EXPECT_EQ(job.info().crashes, 1U);
  EXPECT_THAT(job.info().error, HasSubstr("its worker died: killed"));
  EXPECT_FALSE(node.restart("pools/work/slot-1/worker"));
  end.open();
}

TEST_F(Resilience, WorkersThatCannotStartDoNotStopANodeThatIsRebuilt) {
  constexpr int too_many_to_abandon = 70;
  for (const char* path : {"pools", "node"}) {
    SCOPED_TRACE(path);
    const Gate end;
    std::atomic<int> started = 0;
    auto node = Node::open(folder_ + '/' + path);
    node.work<int>("stuck", {.concurrency = too_many_to_abandon}, [&, end](int) {
      ++started;
      end.pass();
    });
    node.work<int>("sound", [](int) {});
    const auto jobs =
        node.add_many("stuck", std::vector<int>(too_many_to_abandon), {.backoff_min = 1ms});
    eventually([&] { return started == too_many_to_abandon; });

    EXPECT_TRUE(node.restart(path));
    eventually([&] {
      return std::ranges::any_of(entries(node), [](const TreeEntry& entry) {
        return entry.last_exit.starts_with("70 abandoned");
      });
    });
    EXPECT_TRUE(node.add("sound", 1).wait_for(30s));
    end.open();
    for (const Job& job : jobs) ASSERT_TRUE(job.wait_for(30s));
  }
}

TEST_F(Resilience, AJobThatRunsAtMostOnceSurvivesNoCrashOfItsSlot) {
  std::atomic<int> starts = 0;
  auto node = Node::open(folder_);
  node.work<int>("once", [&](Context& job, int) {
    ++starts;
    await_stop(job.stop_token());
  });
  int expected = 0;
  for (const char* path : {"pools/once/slot-0/lease", "pools/once/slot-0/worker"}) {
    const Job job = node.add("once", 1, {.at_most_once = true});
    ++expected;
    eventually([&] { return starts == expected && node.restart(path); });
    EXPECT_THAT([&] { job.wait(); }, throws(ErrorCode::job_failed, "dead"));
    EXPECT_EQ(starts, expected);
  }
}

TEST_F(Resilience, ShutdownKeepsRenewingThroughTheGracePeriod) {
  const Gate started;
  std::string id;
  {
    auto node = Node::open(folder_);
    node.work<int>("work", {.lease = 1'500ms}, [&](int) {
      started.open();
      std::this_thread::sleep_for(3s);
      node.add("added-while-draining", 1);
    });
    id = node.add("work", 1).id();
    node.add("work", 2);
    started.pass();
  }
  const auto node = Node::open(folder_);
  EXPECT_EQ(node.counts("work"), (QueueCounts{.ready = 1, .succeeded = 1}));
  EXPECT_EQ(node.jobs("work", {Status::succeeded}).at(0).id, id);
  EXPECT_EQ(node.counts("added-while-draining").ready, 1U);
}

TEST_F(Resilience, ShutdownDrainsAllSlotsAtOnceAndHandsBackWhatIsLeft) {
  std::atomic<int> started = 0;
  std::atomic<int> stopped = 0;
  std::atomic<int> saw_all_stopped = 0;
  {
    auto node = Node::open(folder_);
    for (const char* queue : {"a", "b"}) {
      node.work<int>(queue, {.concurrency = 2, .grace = 50ms}, [&](Context& job, int) {
        ++started;
        await_stop(job.stop_token());
        ++stopped;
        eventually([&] { return stopped == 4; });
        ++saw_all_stopped;
      });
      node.add_many(queue, std::array{1, 2}, {.attempts = 1});
    }
    eventually([&] { return started == 4; });
  }
  EXPECT_EQ(saw_all_stopped, 4);
  const auto node = Node::open(folder_);
  for (const char* queue : {"a", "b"}) {
    EXPECT_EQ(node.counts(queue), QueueCounts{.ready = 2});
    for (const JobInfo& job : node.jobs(queue)) EXPECT_EQ(job.attempt, 0U);
  }
}

TEST_F(Resilience, KillingEachActorInTurnUnderLoadLosesNoJob) {
  auto node = Node::open(folder_, {.port = 0});
  node.configure("load", {.attempts = 1'000, .backoff_min = 1ms, .backoff_max = 10ms});
  node.work<int>("load", {.concurrency = 2, .lease = 1s, .grace = 1s}, [](Context& job, int n) {
    job.follow_up("receipts", n);
    return n;
  });
  std::map<int, Job> answered;
  std::jthread producer{[&](const std::stop_token& stop) {
    for (int number = 0; !stop.stop_requested(); ++number) {
      try {
        answered.emplace(number, node.add("load", number));
      } catch (const Error& error) {
        EXPECT_EQ(error.code(), ErrorCode::unknown_outcome) << error.what();
      }
    }
  }};
  const auto await_progress = [&] {
    const std::uint64_t before = node.counts("load").succeeded;
    eventually([&] { return node.counts("load").succeeded >= before + 20; });
  };

  await_progress();
  const std::vector<TreeEntry> victims = entries(node);
  EXPECT_GE(victims.size(), 15U);
  for (const TreeEntry& victim : victims) {
    SCOPED_TRACE(victim.path);
    eventually([&] { return node.restart(victim.path); });
    await_progress();
  }
  producer = {};

  for (const auto& [number, job] : answered) ASSERT_EQ(job.wait<int>(), number);
  eventually([&] { return node.counts("load").unfinished() == 0; });
  std::set<int> receipts;
  for (const JobInfo& receipt : node.jobs("receipts")) {
    ASSERT_TRUE(receipts.insert(decode<int>(receipt.body)).second) << "a job had two outcomes";
  }
  EXPECT_EQ(receipts.size(), node.counts("load").succeeded);
}

TEST_F(Resilience, AFolderOrAPortInUseIsRefused) {
  const auto node = Node::open(folder_ + "/first", {.port = 0});
  EXPECT_THAT([&] { (void)Node::open(folder_ + "/first"); },
              throws(ErrorCode::cannot_start, folder_));
  EXPECT_THAT([&] { (void)Node::open(folder_ + "/second", {.port = node.port()}); },
              throws(ErrorCode::cannot_start, std::to_string(node.port().value_or(0))));
}

}  // namespace
}  // namespace muster::tests
