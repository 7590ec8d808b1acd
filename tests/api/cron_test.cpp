// Schedules through the C++ interface, on a node with a virtual clock.

#include <gmock/gmock.h>

#include <atomic>
#include <muster/muster.hpp>

#include "tests/api/errors.hpp"

namespace muster::tests {
namespace {

using namespace std::chrono_literals;

TEST(Schedules, AddJobsUntilTheyAreRemoved) {
  std::atomic<int> sum = 0;
  TestNode node;
  node.work<int>("reports", [&](int number) { sum += number; });
  node.cron().set("hourly", "@hourly", "reports", 7, {.catch_up = CatchUp::all});
  node.advance(3h);
  node.drain();
  EXPECT_EQ(sum, 21);

  const ScheduleInfo info = node.cron().list().at(0);
  EXPECT_EQ(info.name, "hourly");
  EXPECT_EQ(info.catch_up, CatchUp::all);
  EXPECT_EQ(info.fired, 3);
  EXPECT_EQ(info.next, info.last.value_or(std::chrono::sys_seconds{}) + 1h);
  EXPECT_TRUE(node.cron().remove("hourly"));
  EXPECT_FALSE(node.cron().remove("hourly"));
  EXPECT_THAT([&] { node.cron().set("s", "@daily", "reports", 0, {.zone = "Mars/Olympus"}); },
              throws(ErrorCode::invalid, "unknown time zone"));
}

TEST(Schedules, TheirTimesCanBeAskedForWithoutANode) {
  const std::chrono::sys_seconds midnight{24h * 20'000};
  EXPECT_THAT(Cron::next("0 12 * * *", "Asia/Tokyo", midnight, 2),
              testing::ElementsAre(midnight + 3h, midnight + 27h));
}

}  // namespace
}  // namespace muster::tests
