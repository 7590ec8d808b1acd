#include "runtime/replication/replica/pacing.hpp"

#include <gtest/gtest.h>

namespace muster::runtime::test {
namespace {

Instant at_ms(int ms) { return Instant{Millis{ms}}; }

TEST(Pacing, HoldsSmallRequestsBehindAnEntryUnlessThatIsSlow) {
  Pacing pacing;
  pacing.submitted(100, at_ms(50));
  EXPECT_EQ(pacing.until(100, true), at_ms(60));
  EXPECT_EQ(pacing.until(100'000, true), std::nullopt);
  EXPECT_EQ(pacing.until(100, false), std::nullopt);
}

}  // namespace
}  // namespace muster::runtime::test
