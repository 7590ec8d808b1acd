// When a shard client sends a request beside one that is under way.

#include "runtime/replication/router/shard_client.hpp"

#include <gtest/gtest.h>

namespace muster::runtime::test {
namespace {

class BusyClient : public testing::Test {
 protected:
  BusyClient() { client.follow(1, 1); }

  /// Returns the requests that leave after so many more commands.
  std::vector<Request> write(int commands) {
    for (int i = 0; i < commands; ++i) client.write(Release{}, [](Reply&&) {});
    std::vector<Envelope> sent;
    client.send(sent);
    std::vector<Request> requests;
    requests.reserve(sent.size());
    for (const Envelope& envelope : sent)
      requests.push_back(std::get<Request>(std::get<ToReplica>(envelope.body)));
    return requests;
  }

  ShardClient client{1, 0, 1, 7};
};

TEST_F(BusyClient, SendsEightSmallRequestsAtOnceAndThenGathers) {
  const Request first = write(1).at(0);
  for (int i = 1; i < 8; ++i) EXPECT_EQ(write(1).size(), 1);
  EXPECT_EQ(write(1).size(), 0);
  EXPECT_EQ(write(1).size(), 0);
  client.receive({.session = first.batch.session, .tag = first.tag, .replies = {Done{}}});
  EXPECT_EQ(write(0).size(), 1);
}

TEST_F(BusyClient, GathersOnALoneNodeUntilItsLeaderAnswersOrIsSlow) {
  client.set_alone(true);
  const Request first = write(1).at(0);
  EXPECT_EQ(write(1).size(), 0);
  client.receive({.session = first.batch.session, .tag = first.tag, .replies = {Done{}}});
  EXPECT_EQ(write(1).size(), 1);

  EXPECT_EQ(write(1).size(), 0);
  EXPECT_EQ(client.deadline(), Instant{Millis{10}});
  client.set_time(Instant{Millis{10}});
  EXPECT_EQ(write(0).size(), 1);
}

TEST_F(BusyClient, TakesRequestsForLargeWhileTheirRepliesHaveBeen) {
  client.write(Lease{.queues = {"q"}}, [](Reply&&) {});
  const Request lease = write(0).at(0);
  const Grant grant{
      .id = {.number = 1}, .fence = Fence{1}, .queue = "q", .body = std::string(1 << 20, 'x')};
  client.receive({.session = lease.batch.session, .tag = lease.tag, .replies = {Leased{{grant}}}});
  EXPECT_EQ(write(1).size(), 1);
  EXPECT_EQ(write(1).size(), 1);
  EXPECT_EQ(write(1).size(), 0);
}

TEST_F(BusyClient, OverlapsLargeRequestsButNeverThree) {
  EXPECT_EQ(write(1).size(), 1);
  EXPECT_EQ(write(1000).size(), 1);
  EXPECT_EQ(write(1).size(), 0);
}

}  // namespace
}  // namespace muster::runtime::test
