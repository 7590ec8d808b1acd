// A fetch from two queues, of which one's shard does not answer.

#include <gtest/gtest.h>

#include "runtime/replication/router.hpp"

namespace muster::runtime::test {
namespace {

/// Shard 0 always has a job, and answers at once. Shard 1 never does.
class OneSilentShard : public testing::Test {
 protected:
  static constexpr NodeId leader = 2;

  OneSilentShard() { router.receive(leader, 0, Leading{1}); }

  static std::string queue_on(ShardId shard) {
    std::string name = "q";
    while (shard_of_queue(name, 2) != shard) name += 'q';
    return name;
  }

  /// Returns how long it took to get the job.
  Micros fetch() {
    const Instant began = now;
    std::optional<Reply> reply;
    router.start(++tickets, Fetch{.lease = {.queues = {queue_on(1), queue_on(0)}, .count = 2}},
                 [&](Reply&& given) { reply = std::move(given); });
    while (!reply) {
      if (!answer_shard_0() && !reply) router.set_time(now = router.deadline().value_or(now));
    }
    EXPECT_TRUE(std::holds_alternative<Leased>(*reply));
    return now - began;
  }

  bool answer_shard_0() {
    bool answered = false;
    for (Envelope& envelope : router.settle()) {
      const auto* request = std::get_if<Request>(std::get_if<ToReplica>(&envelope.body));
      if (request == nullptr || envelope.shard != 0) continue;
      Response response{.session = request->batch.session, .tag = request->tag};
      if (!request->batch.commands.empty()) {
        const JobId job{.number = 1};
        response.replies.emplace_back(
            Leased{{Grant{.id = job, .fence = Fence{1}, .queue = queue_on(0)}}});
      }
      response.replies.insert(response.replies.end(), request->reads.size(), Supply{.ready = 1});
      router.receive(leader, 0, std::move(response));
      answered = true;
    }
    return answered;
  }

  Router router{1, 2, 7};
  Instant now;
  Ticket tickets = 0;
};

TEST_F(OneSilentShard, WithoutALeaderDelaysOneFetchBrieflyAndTheNextNotAtAll) {
  EXPECT_EQ(fetch(), Millis{250});
  EXPECT_EQ(fetch(), Millis{0});
}

TEST_F(OneSilentShard, WithALeaderThatIsFrozenDelaysOneFetchByASecond) {
  router.receive(leader + 1, 1, Leading{1});
  EXPECT_EQ(fetch(), Millis{1000});
  EXPECT_EQ(fetch(), Millis{0});
}

}  // namespace
}  // namespace muster::runtime::test
