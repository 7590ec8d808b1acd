// An operator's calls through the C++ interface.

#include <gmock/gmock.h>

#include <muster/muster.hpp>
#include <thread>

#include "tests/api/errors.hpp"

namespace muster::tests {
namespace {

using namespace std::chrono_literals;

TEST(Operating, QueuesAndTopicsAreDeletedWithAllThatTheyHave) {
  TestNode node;
  node.add("mail", 1, {.tenant = "acme"});
  node.add("sms", 2, {.tenant = "acme", .name = "n"});
  node.limit_tenant("mail", "acme", {.rate = Rate{5, 1min}});
  const TenantInfo tenant = node.limited_tenants("mail").at(0);
  EXPECT_EQ(tenant.limits.concurrency, std::nullopt);
  EXPECT_EQ(tenant.limits.rate.value_or(Rate{}).period, 1min);
  EXPECT_EQ(node.find_jobs({.tenant = "acme"}).size(), 2);
  EXPECT_EQ(node.find_jobs({.name = "n"}).size(), 1);

  EXPECT_TRUE(node.delete_queue("mail"));
  EXPECT_FALSE(node.delete_queue("mail"));
  EXPECT_TRUE(node.limited_tenants("mail").empty());
  EXPECT_EQ(node.find_jobs({.tenant = "acme"}).size(), 1);

  node.topic("orders").append(1);
  EXPECT_TRUE(node.delete_topic("orders"));
  EXPECT_FALSE(node.delete_topic("orders"));
}

TEST(Operating, ADeadJobIsRedrivenWithANewBody) {
  TestNode node;
  node.work<int>("halves", [](int number) {
    if (number % 2 != 0) throw Fatal{"odd"};
    return number / 2;
  });
  const Job job = node.add("halves", 7);
  node.drain();
  job.redrive_with(8);
  EXPECT_EQ(job.wait<int>(), 4);
  EXPECT_THAT([&] { job.redrive_with(6); }, throws(ErrorCode::invalid, "it is succeeded"));
}

TEST(Operating, APausedScheduleRunsOnlyByHand) {
  TestNode node;
  node.cron().set("hourly", "@hourly", "reports", 7, {.job = {.attempts = 3, .tenant = "acme"}});
  EXPECT_TRUE(node.cron().pause("hourly"));
  node.advance(2h);
  EXPECT_EQ(node.cron().run("hourly").info().tenant, "acme");
  EXPECT_EQ(node.counts("reports").ready, 1);
  const ScheduleInfo info = node.cron().list().at(0);
  EXPECT_TRUE(info.paused);
  EXPECT_EQ(info.job.attempts, 3);

  EXPECT_TRUE(node.cron().resume("hourly"));
  node.advance(1h);
  EXPECT_EQ(node.cron().list().at(0).fired, 1);
  EXPECT_FALSE(node.cron().pause("daily"));
  EXPECT_THAT([&] { node.cron().run("daily"); }, throws(ErrorCode::not_found, "no schedule"));
}

TEST(Operating, AWorkerIsListedAndDrained) {
  TestNode node;
  node.work<int>("mail", {.concurrency = 3}, [](int /*letter*/) {});
  for (int i = 0; i < 6'000 && node.workers().empty(); ++i) std::this_thread::sleep_for(10ms);
  const WorkerInfo worker = node.workers().at(0);
  EXPECT_THAT(worker.queues, testing::ElementsAre("mail"));
  EXPECT_EQ(worker.slots, 3);
  EXPECT_FALSE(node.drain_worker("nobody"));
  EXPECT_TRUE(node.drain_worker(worker.name));
  for (const WorkerInfo& left : node.workers()) EXPECT_TRUE(left.draining);
}

}  // namespace
}  // namespace muster::tests
