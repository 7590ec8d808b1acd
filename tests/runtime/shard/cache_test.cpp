// A tick is a few bytes of log, yet may make jobs with large bodies. They must not pile up in
// memory.

#include <gtest/gtest.h>

#include <algorithm>

#include "tests/runtime/audit/audit.hpp"
#include "tests/runtime/rig.hpp"

namespace muster::runtime::test {
namespace {

class CopiedBodies : public testing::Test {
 protected:
  static constexpr std::size_t body_bytes = 1 << 20;
  static constexpr int copies = 20;

  void run(Command command) {
    ASSERT_FALSE(std::holds_alternative<Error>(rig.ask(std::move(command))));
  }

  void expect_most_stored() {
    const std::size_t before = stored_bodies();
    rig.flush();
    ASSERT_GE(stored_bodies(), std::size_t{copies});
    EXPECT_LE((stored_bodies() - before) * body_bytes, ReplicaOptions{}.cache_bytes);
  }

  Rig rig{1};
  const std::string body = std::string(body_bytes, 'x');

 private:
  std::size_t stored_bodies() {
    return std::ranges::count_if(read_all(rig.store(0)),
                                 [](const auto& pair) { return pair.first.starts_with('b'); });
  }
};

TEST_F(CopiedBodies, OfASubscriptionThatCatchesUpFillTheCache) {
  for (int n = 0; n < copies; ++n) run(TopicCommand{AddRecord{"topic", body}});
  rig.flush();
  run(TopicCommand{Subscribe{"topic", "queue", true}});
  rig.advance(Millis{1000});
  expect_most_stored();
}

TEST_F(CopiedBodies, OfAScheduleFillTheCache) {
  run(CronCommand{SetSchedule{
      {.name = "s", .expression = "* * * * * *", .overlap = Overlap::allow, .job = {"q", body}}}});
  rig.advance(copies * Millis{1000} + Millis{500});
  expect_most_stored();
}

}  // namespace
}  // namespace muster::runtime::test
