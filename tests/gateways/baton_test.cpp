#include "gateways/server/baton.hpp"

#include <gtest/gtest.h>

#include <future>
#include <thread>

namespace muster::gateway {
namespace {

using namespace std::chrono_literals;

void await_watcher(const Baton& baton) {
  while (!baton.is_watched()) std::this_thread::yield();
}

TEST(Baton, StaysWithAHolderWhoComesBackInTime) {
  Baton baton{1h};
  EXPECT_FALSE(baton.is_watched());
  auto other = std::async(std::launch::async, [&] { return baton.stand_by(); });
  await_watcher(baton);
  for (int i = 0; i < 1000; ++i) {
    baton.put_down();
    EXPECT_TRUE(baton.pick_up());
  }
  baton.end();
  EXPECT_FALSE(other.get());
}

TEST(Baton, PassesToWhoeverStandsByWhileItsHolderIsAway) {
  Baton baton{1ms};
  auto waiting = std::async(std::launch::async, [&] { return baton.stand_by(); });
  for (int i = 0; i < 3; ++i) {
    await_watcher(baton);
    baton.put_down();
    EXPECT_TRUE(waiting.get());
    EXPECT_FALSE(baton.is_watched()) << "both threads could be away at once";
    waiting = std::async(std::launch::async, [&] { return baton.pick_up(); });
  }
  baton.end();
  EXPECT_FALSE(waiting.get());
}

}  // namespace
}  // namespace muster::gateway
