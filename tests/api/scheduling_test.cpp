// That each scheduling option and queue setting of the C++ interface has its effect.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <muster/muster.hpp>
#include <mutex>

#include "tests/actors/pool/waiting.hpp"
#include "tests/api/errors.hpp"

namespace muster::tests {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

class Scheduling : public testing::Test {
 protected:
  /// One worker, which fails on '!'.
  void work() {
    node_.work<std::string>("q", [this](const std::string& body) {
      if (body.starts_with('!')) throw Fatal{"bad " + body};
      const std::lock_guard lock{mutex_};
      order_ += body;
    });
  }

  std::string ran() {
    node_.drain();
    const std::lock_guard lock{mutex_};
    return std::exchange(order_, {});
  }

  std::mutex mutex_;
  std::string order_;
  TestNode node_;
};

TEST_F(Scheduling, TenantsTakeTurnsAndPriorityOrdersEachOnesJobs) {
  node_.add("q", "a", {.tenant = "one"});
  node_.add("q", "b", {.priority = 5, .tenant = "one"});
  node_.add("q", "c", {.tenant = "two"});
  work();
  EXPECT_EQ(ran(), "bca");
}

TEST_F(Scheduling, AJobGainsPriorityWithAge) {
  node_.configure("q", {.priority_aging = 1min});
  node_.add("q", "a");
  node_.advance(10min);
  node_.add("q", "b", {.priority = 5});
  work();
  EXPECT_EQ(ran(), "ab");
}

TEST_F(Scheduling, AJobSaysWhatHoldsItBack) {
  work();
  const Job timed = node_.add("q", "a", {.at = std::chrono::system_clock::now() + 1h, .key = "k"});
  const Job behind = node_.add("q", "b", {.key = "k"});
  const Job needy = node_.add("elsewhere", "c", {.needs = {{"gpu", 2}}});
  EXPECT_EQ(ran(), "");
  EXPECT_THAT(timed.info().waiting_for, HasSubstr("its time"));
  EXPECT_THAT(behind.info().waiting_for, HasSubstr("'k'"));
  EXPECT_EQ(needy.info().waiting_for, "a worker that offers gpu=2");
  EXPECT_EQ(needy.info().needs, (Resources{{"gpu", 2}}));
  node_.advance(2h);
  EXPECT_EQ(ran(), "ab");
}

TEST_F(Scheduling, ANameMakesOneJobOfSeveral) {
  node_.configure("q", {.dedup_window = 1h});
  const auto add_all = [&] {
    return std::vector{node_.add("q", "u", {.unique = "u"}).existed(),
                       node_.add("q", "w", {.dedup = "w"}).existed(),
                       node_.add("q", "d", {.dedup = "d", .dedup_for = 1min}).existed()};
  };
  EXPECT_EQ(add_all(), (std::vector{false, false, false}));
  EXPECT_EQ(add_all(), (std::vector{true, true, true}));
  for (const char* body : {"1", "2"}) node_.add("q", body, {.debounce = "b"});
  work();
  EXPECT_EQ(ran(), "uwd2");
  node_.advance(30min);
  EXPECT_EQ(add_all(), (std::vector{false, true, false}));
  EXPECT_THAT([&] { node_.add("q", "x", {.unique = "a", .dedup = "b"}); },
              throws(ErrorCode::invalid, "exclude each other"));
}

TEST_F(Scheduling, RatesLimitAQueueAndEachTenant) {
  node_.configure("q", {.rate = Rate{2, 1min}, .tenant_rate = Rate{1, 1h}});
  for (const char* tenant : {"a", "a", "b", "c"}) node_.add("q", tenant, {.tenant = tenant});
  work();
  EXPECT_EQ(ran(), "ab");
  node_.advance(2min);
  EXPECT_EQ(ran(), "c");
  node_.advance(2h);
  EXPECT_EQ(ran(), "a");
}

TEST_F(Scheduling, ConcurrencyLimitsAQueueAndEachTenant) {
  node_.configure("q", {.concurrency = 2, .tenant_concurrency = 1});
  node_.work<int>("q", {.concurrency = 4}, [](Context& job, int) { await_stop(job.stop_token()); });
  const auto add = [&](const char* tenant, std::uint64_t running) {
    Job job = node_.add("q", 0, {.tenant = tenant});
    eventually([&] { return node_.counts("q").running == running; });
    return job.info().waiting_for;
  };
  add("a", 1);
  EXPECT_THAT(add("a", 1), HasSubstr("tenant-concurrency limit of 1"));
  add("b", 2);
  EXPECT_THAT(add("c", 2), HasSubstr(" concurrency limit of 2"));
}

TEST_F(Scheduling, AQueueIsPausedAndResumed) {
  work();
  node_.pause("q");
  const Job job = node_.add("q", "a");
  EXPECT_EQ(ran(), "");
  EXPECT_THAT(job.info().waiting_for, HasSubstr("resumed"));
  node_.pause("q", Pause::in);
  EXPECT_THAT([&] { node_.add("q", "b"); }, throws(ErrorCode::paused, ""));
  EXPECT_EQ(ran(), "a");
  node_.resume("q");
  node_.add("q", "c");
  EXPECT_EQ(ran(), "c");
}

TEST_F(Scheduling, JobsAreListedRedrivenAndCancelledByFilter) {
  node_.configure("q", {.dead_letter_queue = "morgue"});
  work();
  node_.add("q", "!disk", {.tenant = "a"});
  node_.add("q", "!disk", {.key = "k", .tenant = "b"});
  node_.add("q", "!net", {.tenant = "b"});
  node_.drain();
  EXPECT_EQ(node_.counts("morgue").ready, 3);
  EXPECT_EQ(node_.jobs("q", {.status = Status::dead, .error = "disk"}).size(), 2);
  EXPECT_EQ(node_.jobs("q", {.key = "k"}).at(0).tenant, "b");
  const auto later = std::chrono::system_clock::now() + 1h;
  EXPECT_EQ(node_.jobs("q", {.finished_before = later}).size(), 3);
  EXPECT_EQ(node_.jobs("q", {.finished_from = later}).size(), 0);

  node_.pause("q");
  EXPECT_EQ(node_.redrive("q", {.tenant = "b"}), 2);
  EXPECT_EQ(node_.cancel("q", {.limit = 1}), 1);
  EXPECT_EQ(node_.counts("q"), (QueueCounts{.ready = 1, .dead = 1, .cancelled = 1}));
}

}  // namespace
}  // namespace muster::tests
