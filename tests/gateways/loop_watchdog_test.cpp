#include "gateways/server/loop_watchdog.hpp"

#include <gtest/gtest.h>

#include <future>
#include <thread>

namespace muster::gateway {
namespace {

using namespace std::chrono_literals;

void await_watcher(const LoopWatchdog& watchdog) {
  while (!watchdog.is_standing_by()) std::this_thread::yield();
}

TEST(LoopWatchdog, StaysWithAHolderWhoComesBackInTime) {
  LoopWatchdog watchdog{1h};
  EXPECT_FALSE(watchdog.is_standing_by());
  auto other = std::async(std::launch::async, [&] { return watchdog.stand_by(); });
  await_watcher(watchdog);
  for (int i = 0; i < 1000; ++i) {
    watchdog.leave_loop();
    EXPECT_TRUE(watchdog.return_to_loop());
  }
  watchdog.end();
  EXPECT_FALSE(other.get());
}

TEST(LoopWatchdog, PassesToWhoeverStandsByWhileItsHolderIsAway) {
  LoopWatchdog watchdog{1ms};
  auto waiting = std::async(std::launch::async, [&] { return watchdog.stand_by(); });
  for (int i = 0; i < 3; ++i) {
    await_watcher(watchdog);
    watchdog.leave_loop();
    EXPECT_TRUE(waiting.get());
    EXPECT_FALSE(watchdog.is_standing_by()) << "both threads could be away at once";
    waiting = std::async(std::launch::async, [&] { return watchdog.return_to_loop(); });
  }
  watchdog.end();
  EXPECT_FALSE(waiting.get());
}

}  // namespace
}  // namespace muster::gateway
