// Function handlers and the calls around them, on a node with a virtual clock.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <muster/muster.hpp>
#include <numeric>

#include "tests/actors/pool/waiting.hpp"
#include "tests/api/errors.hpp"

namespace muster::tests {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

struct Order {
  std::string item;
  int count = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Order, item, count)

TEST(Handlers, TakeAndReturnTypedValues) {
  TestNode node;
  node.work<Order>("orders", {.concurrency = 2}, [](Context& job, const Order& order) {
    return Order{job.queue() + '/' + job.id(), order.count + static_cast<int>(job.attempt())};
  });
  const Job job = node.add("orders", Order{"pen", 2});
  const auto result = job.wait<Order>();
  EXPECT_EQ(result.item, "orders/" + job.id());
  EXPECT_EQ(result.count, 3);
  EXPECT_EQ(job.info().body, R"({"count":2,"item":"pen"})");
  EXPECT_EQ(node.jobs("orders").at(0).status, Status::succeeded);
  EXPECT_TRUE(node.find(job.id()));
}

TEST(Handlers, SeeAGreaterFenceEachTime) {
  std::vector<std::uint64_t> fences;
  TestNode node;
  node.work<int>("fenced", [&](Context& job, int) {
    fences.push_back(job.fence());
    throw Fatal{"again"};
  });
  const Job job = node.add("fenced", 1);
  node.drain();
  EXPECT_TRUE(job.redrive());
  node.drain();
  ASSERT_EQ(fences.size(), 2U);
  EXPECT_GT(fences[1], fences[0]);
}

TEST(Handlers, MayTakeRawBytesReturnNothingAndBeMoveOnly) {
  TestNode node;
  const Bytes binary{std::string{"\0\xff\r\n", 4}};
  node.work<Bytes>("echo", [](Bytes bytes) { return bytes; });
  node.work<int>("quiet", [owned = std::make_unique<int>()](int) {});
  EXPECT_EQ(node.add("echo", binary).wait<Bytes>(), binary);
  EXPECT_EQ(node.add("quiet", 1).wait<Bytes>().data, "");
}

TEST(Handlers, AThrowIsRetriedAfterTheBackoffUntilTheJobIsDead) {
  TestNode node;
  node.work<int>("flaky", [](int) { throw std::runtime_error{"no \x1b[0m luck"}; });
  const Job job = node.add("flaky", 1, {.attempts = 2, .backoff_min = 1min, .backoff_max = 1min});
  node.drain();
  node.advance(59s);
  node.drain();
  EXPECT_EQ(job.info().attempt, 1U);
  node.advance(1s);
  EXPECT_THAT([&] { job.wait(); }, throws(ErrorCode::job_failed, R"(dead: no \x1b[0m luck)"));
  EXPECT_EQ(job.info().failures, 2U);

  EXPECT_TRUE(job.redrive());
  node.drain();
  EXPECT_EQ(job.info().failures, 3U);
}

TEST(Handlers, ChooseTheirOwnDelayOrGiveUp) {
  TestNode node;
  node.work<int>("picky", [](Context& job, int) {
    if (job.attempt() == 1) throw RetryAfter{2h, "busy"};
    throw Fatal{"hopeless"};
  });
  const Job job = node.add("picky", 1);
  node.drain();
  node.advance(119min);
  node.drain();
  EXPECT_EQ(job.info().error, "busy");
  node.advance(1min);
  node.drain();
  EXPECT_EQ(job.info().status, Status::dead);
  EXPECT_EQ(job.info().error, "hopeless");
  EXPECT_EQ(node.redrive("picky"), 1U);
}

TEST(Handlers, ABodyThatDoesNotDecodeIsDeadAtOnce) {
  TestNode node;
  node.work<Order>("orders", [](const Order&) { ADD_FAILURE(); });
  for (const auto& [body, why] : std::map<std::string, std::string>{
           {"not json", "parse error"},
           {R"({"item":"pen"})", "'count' not found"},
           {std::string(100'000, '['), "nests more than 256 deep"}}) {
    const Job job = node.add("orders", Bytes{body});
    EXPECT_THAT([&] { job.wait(); }, throws(ErrorCode::job_failed, "the body does not decode"));
    EXPECT_THAT(job.info().error, HasSubstr(why));
    EXPECT_EQ(job.info().attempt, 1U);
  }
}

TEST(Handlers, AnIntegerIsNeitherRoundedNorWrapped) {
  for (const char* text : {"5000000000", "3.7", "true"}) {
    EXPECT_THAT([&] { (void)decode<int>(text); }, throws(ErrorCode::invalid, "not a whole number"));
  }
  EXPECT_THAT([] { (void)decode<std::uint64_t>("-1"); }, throws(ErrorCode::invalid, "in range"));
  EXPECT_EQ(decode<int>("-3"), -3);
  EXPECT_EQ(decode<int>("3.0"), 3);
  EXPECT_EQ(decode<std::uint64_t>("18446744073709551615"), UINT64_MAX);
  EXPECT_TRUE(decode<bool>("true"));
}

TEST(Handlers, AnOversizedResultFailsTheAttempt) {
  TestNode node;
  node.work<int>("big", [](int) { return Bytes{std::string((16 << 20) + 1, 'x')}; });
  EXPECT_THAT([&] { node.add("big", 1, {.attempts = 1}).wait(); },
              throws(ErrorCode::job_failed, "the limit is 16777216"));
}

TEST(Handlers, FollowUpsComeOnlyWithSuccessAndDrainWaitsForThem) {
  TestNode node;
  node.work<int>("second", [](int) {});
  node.work<int>("first", [](Context& job, int number) {
    job.follow_up("second", number);
    if (number < 0) throw Fatal{"negative"};
  });
  node.add_many("first", std::vector{-1, 7});
  node.drain();
  const std::vector<JobInfo> second = node.jobs("second");
  ASSERT_EQ(second.size(), 1U);
  EXPECT_EQ(decode<int>(second[0].body), 7);
  EXPECT_EQ(second[0].status, Status::succeeded);
}

TEST(VirtualClock, AJumpCostsARunningHandlerNothing) {
  const Gate end;
  TestNode node;
  node.work<int>("slow", {.lease = 1s}, [=](Context& job, int) {
    job.progress("one");
    job.progress("two");
    end.pass();
  });
  const Job job = node.add("slow", 1);
  eventually([&] { return job.info().progress == "two"; });
  node.advance(30 * 24h);
  EXPECT_THAT([&] { node.drain(10ms); }, throws(ErrorCode::timed_out, "slow"));
  end.open();
  job.wait();
  EXPECT_EQ(job.info().attempt, 1U);
  EXPECT_EQ(job.info().releases, 0U);
}

TEST(VirtualClock, EndsAnAttemptAtItsStallTimeoutOrMaxRun) {
  std::atomic<int> started = 0;
  TestNode node;
  const auto until_stopped = [&](Context& job, int) {
    ++started;
    await_stop(job.stop_token());
  };
  node.work<int>("stalls", {.stall_timeout = 1min}, until_stopped);
  node.work<int>("overruns", until_stopped);
  const Job stalls = node.add("stalls", 1, {.attempts = 1});
  const Job overruns = node.add("overruns", 1, {.attempts = 1, .max_run = 1h});
  eventually([&] { return started == 2; });

  node.advance(59s);
  EXPECT_FALSE(stalls.wait_for(20ms));
  node.advance(1s);
  EXPECT_THAT([&] { stalls.wait(); }, throws(ErrorCode::job_failed, "no progress for 1m"));
  node.advance(58min);
  EXPECT_EQ(overruns.info().status, Status::running);
  node.advance(1min);
  EXPECT_THAT([&] { overruns.wait(); }, throws(ErrorCode::job_failed, "max-run"));
}

TEST(Nodes, AddManyInOrderAndListByStatus) {
  TestNode node;
  std::vector<int> numbers(2'500);
  std::iota(numbers.begin(), numbers.end(), 0);
  const std::vector<Job> added = node.add_many("numbers", numbers);
  const Job later = node.add("numbers", -1, {.delay = 1h});
  EXPECT_EQ(node.counts("numbers"), (QueueCounts{.scheduled = 1, .ready = 2'500}));

  const std::vector<JobInfo> ready = node.jobs("numbers", {.status = Status::ready});
  ASSERT_EQ(ready.size(), numbers.size());
  for (const int number : numbers) {
    ASSERT_EQ(ready[number].id, added.at(number).id());
    ASSERT_EQ(decode<int>(ready[number].body), number);
  }
  EXPECT_EQ(node.jobs("numbers", {.limit = 3}).size(), 3U);
  EXPECT_EQ(later.wait_for<int>(1ms), std::nullopt);

  EXPECT_TRUE(later.remove());
  EXPECT_FALSE(node.find(later.id()));
  EXPECT_THAT([&] { later.wait(); }, throws(ErrorCode::not_found, ""));
  EXPECT_EQ(node.counts("unknown"), QueueCounts{});
}

TEST(Nodes, RefuseWhatBreaksARuleAndSayWhich) {
  TestNode node;
  const auto idle = [](int) {};
  node.work<int>("taken", idle);
  node.configure("short", {.max_length = 1});
  const Job job = node.add("short", 1);

  EXPECT_THAT([&] { node.add("short", 2); }, throws(ErrorCode::queue_full, ""));
  EXPECT_THAT([&] { node.add("q", "\xff"); }, throws(ErrorCode::invalid, "UTF-8"));
  EXPECT_THAT([&] { node.add("q", 1, {.delay = -1s}); }, throws(ErrorCode::invalid, "delay"));
  EXPECT_THAT([&] { node.add(std::string(513, 'q'), 1); }, throws(ErrorCode::too_big, "name"));
  EXPECT_THAT([&] { (void)node.find("nonsense"); }, throws(ErrorCode::invalid, ""));
  EXPECT_THAT([&] { node.work<int>("taken", idle); }, throws(ErrorCode::invalid, "already works"));
  EXPECT_THAT([&] { node.work<int>("q", {.concurrency = 0}, idle); },
              throws(ErrorCode::invalid, "concurrency"));
  EXPECT_THAT([&] { node.advance(-1s); }, throws(ErrorCode::invalid, "forward"));

  std::jthread waiter{
      [&] { EXPECT_THAT([&] { job.wait(); }, throws(ErrorCode::unavailable, "")); }};
  node.shutdown();
  EXPECT_THAT([&] { node.add("q", 1); }, throws(ErrorCode::unavailable, "shut down"));
}

}  // namespace
}  // namespace muster::tests
