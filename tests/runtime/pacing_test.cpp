#include "runtime/replication/pacing.hpp"

#include <gtest/gtest.h>

namespace muster::runtime::test {
namespace {

Instant at_ms(int ms) { return Instant{Millis{ms}}; }

/// An entry from `began` until 2 ms later, which answers routers 1 and 2.
void answer_two(Pacing& pacing, int began) {
  pacing.submitted(100, at_ms(began));
  for (const NodeId router : {1, 2}) pacing.answered(router, at_ms(began + 2));
}

TEST(Pacing, HoldsSmallRequestsBehindAnEntryUnlessThatIsSlow) {
  Pacing pacing;
  pacing.submitted(100, at_ms(50));
  EXPECT_EQ(pacing.until(100, true), at_ms(60));
  EXPECT_EQ(pacing.until(100'000, true), std::nullopt);
  EXPECT_EQ(pacing.until(100, false), std::nullopt);
}

TEST(Pacing, WaitsForARouterThatCameStraightBackAsLongAsAnEntryTakes) {
  Pacing pacing;
  answer_two(pacing, 0);
  for (const NodeId router : {1, 2}) pacing.asked(router, at_ms(3));
  answer_two(pacing, 3);
  pacing.asked(1, at_ms(6));
  EXPECT_EQ(pacing.until(100, false), at_ms(7));
  pacing.asked(2, at_ms(6));
  EXPECT_EQ(pacing.until(200, false), std::nullopt);
}

TEST(Pacing, DoesNotWaitForARouterThatTookItsTime) {
  Pacing pacing;
  answer_two(pacing, 0);
  pacing.asked(1, at_ms(3));
  pacing.asked(2, at_ms(5));
  answer_two(pacing, 5);
  pacing.asked(1, at_ms(8));
  EXPECT_EQ(pacing.until(100, false), std::nullopt);
}

}  // namespace
}  // namespace muster::runtime::test
