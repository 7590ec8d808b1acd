// When a line sends a request beside one that is under way.

#include "runtime/replication/line.hpp"

#include <gtest/gtest.h>

namespace muster::runtime::test {
namespace {

class BusyLine : public testing::Test {
 protected:
  BusyLine() { line.follow(1, 1); }

  /// Returns the requests that leave after so many more commands.
  std::vector<Request> write(int commands) {
    for (int i = 0; i < commands; ++i) line.write(Release{}, [](Reply&&) {});
    std::vector<Envelope> sent;
    line.send(sent);
    std::vector<Request> requests;
    requests.reserve(sent.size());
    for (const Envelope& envelope : sent)
      requests.push_back(std::get<Request>(std::get<ToReplica>(envelope.body)));
    return requests;
  }

  Line line{1, 0, 1, 7};
};

TEST_F(BusyLine, GathersAFewCommandsUntilTheRequestBeforeThemIsAnswered) {
  const Request first = write(1).at(0);
  EXPECT_EQ(write(1).size(), 0);
  EXPECT_EQ(write(1).size(), 0);
  line.receive({.session = first.batch.session, .tag = first.tag, .replies = {Done{}}});
  EXPECT_EQ(write(0).size(), 1);
}

TEST_F(BusyLine, OverlapsLargeRequestsButNeverThree) {
  EXPECT_EQ(write(1).size(), 1);
  EXPECT_EQ(write(100).size(), 1);
  EXPECT_EQ(write(100).size(), 0);
}

TEST_F(BusyLine, DoesNotWaitForASlowRequest) {
  EXPECT_EQ(write(1).size(), 1);
  line.set_time(Instant{} + Millis{50});
  EXPECT_EQ(write(1).size(), 1);
}

TEST_F(BusyLine, AsksToBeWokenWhenARequestBecomesSlow) {
  EXPECT_EQ(write(1).size(), 1);
  EXPECT_EQ(write(1).size(), 0);
  const Instant woken = line.deadline().value_or(Instant::max());
  EXPECT_LT(woken, Instant{} + Millis{50});
  line.set_time(woken);
  EXPECT_EQ(write(0).size(), 1);
  EXPECT_GT(line.deadline(), woken);
}

TEST_F(BusyLine, DoesNotWaitForARequestThatOnlyReads) {
  line.read(CountAll{}, [](Reply&&) {});
  EXPECT_EQ(write(0).size(), 1);
  EXPECT_EQ(write(1).size(), 1);
}

}  // namespace
}  // namespace muster::runtime::test
