// How many workers a pool has, what they take, and when they are replaced.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <muster/muster.hpp>
#include <set>
#include <thread>

#include "api/process/recycling.hpp"
#include "tests/actors/pool/waiting.hpp"
#include "tests/api/errors.hpp"
#include "tests/runtime/scratch_folder.hpp"

namespace muster::tests {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

constexpr std::uint64_t mebibyte = 1 << 20;

/// Keeps that many more mebibytes, and returns the id of its process.
const ProcessHandler<std::uint64_t> hoard{"hoard", [](std::uint64_t mebibytes) {
                                            static std::vector<std::string> kept;
                                            kept.emplace_back(mebibytes * mebibyte, 'x');
                                            return ::getpid();
                                          }};

/// Returns the resident memory of its process.
const ProcessHandler<int> weigh{"weigh", [](int) {
                                  return detail::Recycling{"", {.bytes = 1}}.measure(::getpid());
                                }};

/// A program with a node of its own, in which one job of eight kills the process. Once all have
/// finished, it returns the bodies of the dead.
const ProcessHandler<std::string> fragile_program{
    "fragile", [](const std::string& folder) {
      std::atomic<int> started = 0;
      auto node = Node::open(folder, {.shards = 1});
      if (node.jobs("q").empty())
        node.add_many("q", std::vector{1, 2, 3, 0, 4, 5, 6, 7}, {.attempts = 2});
      node.work<int>("q", {.concurrency = 8, .lease = 2s}, [&](Context& job, int number) {
        ++started;
        if (job.attempt() == 1) eventually([&] { return number == 0 && started >= 8; });
        if (number == 0) std::raise(SIGKILL);
        std::this_thread::sleep_for(50ms);  // Long enough to be hit, if it ran beside the culprit.
      });
      eventually([&] {
        const QueueCounts counts = node.counts("q");
        return counts.succeeded + counts.dead == 8;
      });
      std::vector<std::string> dead;
      for (const JobInfo& job : node.jobs("q", {Status::dead})) dead.push_back(job.body);
      return dead;
    }};

TreeEntry branch_at(const TreeEntry& tree, const std::string& path) {
  for (const TreeEntry& child : tree.children) {
    if (child.path == path) return child;
    if (path.starts_with(child.path + '/')) return branch_at(child, path);
  }
  return {};
}

TEST(Scaling, APoolOnAGlobGrowsAsFarAsItsOffersLet) {
  const Gate end;
  std::atomic<int> running = 0;
  TestNode node;
  node.work<int>("render.*",
                 {.concurrency = 1, .max_concurrency = 8, .offers = {{"gpu", 3}}, .match = true},
                 [&](int) {
                   const int now = ++running;
                   end.pass();
                   --running;
                   return now;
                 });
  const auto jobs = node.add_many("render.film", std::vector<int>(9), {.needs = {{"gpu", 1}}});
  eventually([&] { return running == 3; });
  // The scaler, the three that are busy, and one that fetches.
  eventually([&] { return branch_at(node.tree(), "pools/render.*").children.size() == 5; });
  end.open();
  node.drain();
  for (const Job& job : jobs) {
    EXPECT_EQ(job.info().status, Status::succeeded);
    EXPECT_LE(job.wait<int>(), 3);
  }
}

TEST(SharedCrashes, OnlyTheCulpritDies) {
  const runtime::test::ScratchFolder folder;
  TestNode node;
  node.work_process("programs", fragile_program);
  const auto run = [&] {
    return node.add("programs", (folder / "data").string(), {.attempts = 1});
  };
  for (int crash = 0; crash < 2; ++crash) {
    ASSERT_THAT([&] { run().wait(); }, throws(ErrorCode::job_failed, "SIGKILL"));
  }
  EXPECT_THAT(run().wait<std::vector<std::string>>(), testing::ElementsAre("0"));
}

TEST(Recycling, AChildIsReplacedAfterItsNumberOfJobs) {
  TestNode node;
  node.work_process("q", {.recycle_after_jobs = 2}, hoard);
  std::vector<pid_t> children;
  for (const Job& job : node.add_many("q", std::vector<int>(4), {.attempts = 1})) {
    children.push_back(job.wait<pid_t>());
  }
  EXPECT_THAT(children, testing::ElementsAre(children[0], children[0], children[2], children[2]));
  EXPECT_NE(children[0], children[2]);
  EXPECT_THAT(branch_at(node.tree(), "pools/q/slot-0/worker").last_exit,
              HasSubstr("recycled after 2 jobs"));

  EXPECT_THAT([&] { node.work<int>("threads", {.recycle_after_jobs = 2}, [](int) {}); },
              throws(ErrorCode::invalid, "only a child process"));
}

TEST(Recycling, AChildIsReplacedOnceItHasPassedItsMemoryCap) {
  TestNode node;
  node.work_process("scales", weigh);
  const auto at_start = node.add("scales", 0).wait<std::uint64_t>();
  node.work_process("q", {.recycle_above_bytes = at_start * 5 / 4 + 16 * mebibyte}, hoard);
  const auto first = node.add("q", 0).wait<pid_t>();
  EXPECT_EQ(node.add("q", at_start / 4 / mebibyte + 32).wait<pid_t>(), first);
  EXPECT_NE(node.add("q", 0).wait<pid_t>(), first);
  EXPECT_THAT(branch_at(node.tree(), "pools/q/slot-0/worker").last_exit, HasSubstr("the cap is"));
}

TEST(Recycling, ACapBelowTheStartingSizeLosesNoJobAndSaysWhy) {
  TestNode node;
  node.work_process("q", {.recycle_above_bytes = 1}, hoard);
  std::set<pid_t> children;
  for (const Job& job : node.add_many("q", std::vector<int>(100), {.attempts = 1})) {
    children.insert(job.wait<pid_t>());
  }
  EXPECT_LT(children.size(), 10U) << "the reprieves of nine would take eight minutes";
  eventually([&] { return node.add("q", 0).wait<pid_t>() != *children.begin(); });
  EXPECT_THAT(branch_at(node.tree(), "pools/q/slot-0/worker").last_exit,
              HasSubstr("too low for a child that starts with"));
}

TEST(Recycling, ChildrenThatStartNearTheCapAreKeptForLongerAndLonger) {
  detail::Recycling recycling{"q", {.bytes = 100 * mebibyte}};
  runtime::Instant now;
  for (const Duration reprieve : {1s, 2s, 4s}) {
    auto life = recycling.begin_life(95 * mebibyte, now);
    now += reprieve;
    EXPECT_FALSE(recycling.after_job(life, 101 * mebibyte, now - 1ms));
    EXPECT_TRUE(recycling.after_job(life, 101 * mebibyte, now));
  }
  auto small = recycling.begin_life(50 * mebibyte, now);
  EXPECT_TRUE(recycling.after_job(small, 101 * mebibyte, now));
}

}  // namespace
}  // namespace muster::tests
