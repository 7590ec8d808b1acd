#include <gtest/gtest.h>

#include "runtime/replication/router/router.hpp"

namespace muster::runtime::test {
namespace {

TEST(Spawns, LookLessAndLessOftenForAChildThatDoesNotArrive) {
  constexpr NodeId leader = 2;
  Router router{1, 2, 7};
  for (const ShardId shard : {ShardId{0}, ShardId{1}}) router.receive(leader, shard, Leading{1});
  std::optional<Reply> reply;
  router.start(1, runtime::Step{{{.number = 1}, Fence{1}}, "child", Spawn{{"mail"}}},
               [&](Reply&& given) { reply = std::move(given); });
  int looks = 0;
  for (Instant now; !reply && now < Instant{answer_timeout}; router.set_time(now += Micros{250})) {
    for (const Envelope& envelope : router.settle()) {
      const auto& request = std::get<Request>(std::get<ToReplica>(envelope.body));
      const bool is_look = !request.reads.empty();
      looks += is_look ? 1 : 0;
      const Reply answer = is_look ? Reply{Count{0}} : Spawned{{.shard = 1}, 1};
      router.receive(
          leader, envelope.shard,
          Response{.session = request.batch.session, .tag = request.tag, .replies = {answer}});
    }
  }
  EXPECT_TRUE(reply && std::holds_alternative<Spawned>(*reply));
  EXPECT_GT(looks, 10);
  EXPECT_LT(looks, 60);
}

}  // namespace
}  // namespace muster::runtime::test
