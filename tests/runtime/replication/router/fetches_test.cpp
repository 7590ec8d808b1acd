// What a router asks of the shards for a fetch from several queues.

#include <gtest/gtest.h>

#include <map>

#include "runtime/model/encoding.hpp"
#include "runtime/replication/router/router.hpp"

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
      if (!request->batch.commands.empty() && others_are_quicker) {
        response.replies.emplace_back(Leased{});
      } else if (!request->batch.commands.empty()) {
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
  bool others_are_quicker = false;  ///< Each job that was counted has gone when its lease comes.
};

TEST_F(OneSilentShard, AFetchThatAlwaysLosesTheRaceStillEnds) {
  others_are_quicker = true;
  std::optional<Reply> reply;
  router.start(1, Fetch{.lease = {.queues = {queue_on(0)}}, .wait = Millis{1000}},
               [&](Reply&& given) { reply = std::move(given); });
  for (; !reply && now < Instant{Millis{60'000}}; router.set_time(now += Millis{100}))
    answer_shard_0();
  ASSERT_TRUE(reply);
  EXPECT_TRUE(std::get<Leased>(*reply).grants.empty());
  EXPECT_LE(now.time_since_epoch(), Millis{1000} + answer_timeout + Millis{300});
}

TEST_F(OneSilentShard, WithoutALeaderDelaysOneFetchBrieflyAndTheNextNotAtAll) {
  EXPECT_EQ(fetch(), Millis{250});
  EXPECT_EQ(fetch(), Millis{0});
}

TEST_F(OneSilentShard, WithALeaderThatIsFrozenDelaysOneFetchByASecond) {
  router.receive(leader + 1, 1, Leading{1});
  EXPECT_EQ(fetch(), Millis{1000});
  EXPECT_EQ(fetch(), Millis{0});
}

/// One shard, whose three queues others may take from too.
class ThreeQueues : public testing::Test {
 protected:
  ThreeQueues() { router.receive(2, 0, Leading{1}); }

  /// Returns the queues of its jobs, and how many counts were asked for.
  std::pair<std::string, int> fetch(std::uint32_t count) {
    std::pair<std::string, int> outcome;
    router.start(++tickets,
                 Fetch{.lease = {.queues = {"a", "b", "c"}, .count = count}, .wait = Millis{0}},
                 [&](Reply&& reply) {
                   for (const Grant& grant : std::get<Leased>(reply).grants)
                     outcome.first += grant.queue;
                 });
    for (auto sent = router.settle(); !sent.empty(); sent = router.settle()) {
      for (const Envelope& envelope : sent)
        outcome.second += answer(std::get<Request>(std::get<ToReplica>(envelope.body)));
    }
    return outcome;
  }

  int answer(const Request& request) {
    Response response{.session = request.batch.session, .tag = request.tag};
    const auto commands = decode<std::vector<Command>>(request.batch.commands);
    for (const Command& command : commands.value_or(std::vector<Command>{}))
      response.replies.emplace_back(grant(std::get<Lease>(command).count));
    for (const Read& read : request.reads)
      response.replies.emplace_back(Supply{.ready = ready[std::get<WatchQueue>(read).queue]});
    router.receive(2, 0, std::move(response));
    return static_cast<int>(request.reads.size());
  }

  Leased grant(std::uint32_t count) {
    Leased leased;
    for (std::uint32_t round = 0; round < count; ++round) {
      for (auto& [queue, jobs] : ready) {
        if (jobs == 0 || leased.grants.size() == count) continue;
        --jobs;
        leased.grants.push_back({.id = {.number = 1}, .fence = Fence{1}, .queue = queue});
      }
    }
    return leased;
  }

  Router router{1, 1, 7};
  Ticket tickets = 0;
  std::map<std::string, std::uint64_t> ready{{"a", 9}, {"b", 9}, {"c", 9}};
};

TEST_F(ThreeQueues, AreNotCountedAgainWhileEachIsKnownToHaveItsShare) {
  EXPECT_EQ(fetch(3), std::pair(std::string{"abc"}, 3));
  EXPECT_EQ(fetch(6), std::pair(std::string{"abcabc"}, 0));
  EXPECT_EQ(fetch(2), std::pair(std::string{"ab"}, 3)) << "their order decides";
  EXPECT_EQ(fetch(18).second, 3);
}

TEST_F(ThreeQueues, AreCountedAgainOnceAGuessHasBeenWrong) {
  fetch(3);
  ready = {{"b", 1}};
  EXPECT_EQ(fetch(3), std::pair(std::string{"b"}, 0));
  ready = {{"a", 9}, {"b", 9}, {"c", 9}};
  EXPECT_EQ(fetch(3), std::pair(std::string{"abc"}, 3));
}

TEST_F(ThreeQueues, AreCountedAgainWhileTheirShardIsLate) {
  fetch(3);
  router.start(++tickets, Query{ShowQueue{"a"}}, [](Reply&&) {});
  router.settle();
  router.set_time(Instant{} + Millis{100});
  EXPECT_EQ(fetch(3).second, 3);
}

}  // namespace
}  // namespace muster::runtime::test
