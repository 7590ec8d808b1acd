// How large messages share a link, and how those who wait for them keep their patience.

#include "runtime/replication/pieces.hpp"

#include <gtest/gtest.h>

#include "runtime/replication/router/shard_client.hpp"

namespace muster::runtime::test {
namespace {

using namespace std::chrono_literals;

struct Crossing {
  Micros took{0};
  Micros longest_queue{0};  ///< That a small message would have met.
};

/// Over a link that takes all that it is given.
Crossing cross_link(std::size_t bytes, std::size_t bytes_per_second, Micros delay) {
  PieceSender sender;
  sender.add({}, std::string(bytes, 'x'));
  std::deque<std::pair<Instant, PieceAck>> acks;
  Crossing crossing;
  Instant free_at;
  for (Instant now;; acks.pop_front()) {
    while (const auto piece = sender.take(now)) {
      free_at = std::max(free_at, now) + Micros{piece->bytes.size() * 1'000'000 / bytes_per_second};
      crossing.longest_queue = std::max(crossing.longest_queue, free_at - now);
      if (piece->ack) acks.emplace_back(free_at + 2 * delay, *piece->ack);
    }
    if (sender.empty()) return {free_at.time_since_epoch(), crossing.longest_queue};
    sender.acknowledged(acks.at(0).second, now = acks.at(0).first);
  }
}

TEST(Pieces, FillALinkAndKeepItsQueueShort) {
  for (const std::size_t rate : {2'000'000, 5'000'000, 25'000'000}) {
    for (const Micros delay : {1ms, 20ms, 50ms}) {
      const Crossing crossing = cross_link(16 << 20, rate, delay);
      const auto time_of = [&](std::size_t bytes) { return Micros{bytes * 1'000'000 / rate}; };
      EXPECT_LT(crossing.took, time_of(16 << 20) + 10 * delay + 1ms) << rate;
      EXPECT_LT(crossing.longest_queue, time_of(PieceSender::min_window_bytes) + 100ms + 2 * delay)
          << rate;
    }
  }
}

TEST(Pieces, AreDroppedOnlyForAChannelThatIsFull) {
  PieceSender sender;
  PieceReceiver receiver;
  for (int i = 0; i < 40; ++i) sender.add({0, ChannelKind::responses}, std::string(1 << 20, 'x'));
  sender.add({1, ChannelKind::responses}, std::string(1 << 20, 'x'));
  std::map<ShardId, int> arrived;
  while (auto piece = sender.take({})) {
    if (piece->ack) sender.acknowledged(*piece->ack, {});
    const ShardId shard = piece->channel.shard;
    arrived[shard] += receiver.receive(std::move(*piece))->has_value() ? 1 : 0;
  }
  EXPECT_EQ(arrived, (std::map<ShardId, int>{{0, 33}, {1, 1}}));
}

TEST(Pieces, ThatFitNoMessageAreRefused) {
  EXPECT_FALSE(PieceReceiver{}.receive({.bytes_to_follow = UINT64_MAX, .bytes = "x"}));
  EXPECT_FALSE(PieceReceiver{}.receive({.channel = {.shard = 60'000}}));
  PieceReceiver receiver;
  EXPECT_TRUE(receiver.receive({.bytes_to_follow = 2, .bytes = "x"}));
  EXPECT_FALSE(receiver.receive({.bytes_to_follow = 2, .bytes = "x"}));
}

class SlowLink : public testing::Test {
 protected:
  SlowLink() {
    client.set_time(now);
    client.follow(2, 1);
    client.write(Release{}, [this](Reply&& reply) { answer = std::move(reply); });
  }

  void wait(Millis duration, bool underway) {
    for (const Instant end = now + duration; now < end;) {
      std::vector<Envelope> sent;
      client.send(sent);
      requests += std::ranges::count(sent, NodeId{2}, &Envelope::to);
      client.set_time(now += 100ms);
      if (underway) client.underway();
      client.expire();
    }
  }

  Instant now{1h};
  ShardClient client{1, 0, 1, 7};
  std::ptrdiff_t requests = 0;
  std::optional<Reply> answer;
};

TEST_F(SlowLink, NeitherRepeatsNorGivesUpUntilItsMessagesStopMoving) {
  wait(20s, true);
  EXPECT_EQ(requests, 1);
  wait(answer_timeout - 100ms, false);
  EXPECT_GT(requests, 1);
  EXPECT_FALSE(answer);
  wait(100ms, false);
  EXPECT_TRUE(answer);
}

TEST_F(SlowLink, AnswersInTheEndHoweverTheyMove) {
  wait(longest_answer_timeout - 100ms, true);
  EXPECT_FALSE(answer);
  wait(100ms, true);
  EXPECT_TRUE(answer);
}

}  // namespace
}  // namespace muster::runtime::test
