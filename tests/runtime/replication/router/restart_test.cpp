// What becomes of a router's operations when it is restarted.

#include <gtest/gtest.h>

#include "tests/runtime/rig.hpp"

namespace muster::runtime::test {
namespace {

class RestartedRouter : public testing::Test {
 protected:
  static Command add_to(const char* queue) { return Add{{queue, "body"}}; }
  static Fetch fetch_from(const char* queue) { return {.lease = {.queues = {queue}}}; }

  /// Throws unless the operation has been answered so.
  template <class T>
  static const T& reply(const Rig::Pending& pending) {
    return std::get<T>(pending->value());
  }

  std::uint64_t jobs(Status status) {
    return std::get<Totals>(rig.ask(Query{CountAll{}})).counts[status];
  }

  Rig rig{1};
};

TEST_F(RestartedRouter, GivesTheRealAnswersToWhatItHadSent) {
  rig.ask(add_to("other"));
  const Rig::Pending fetch = rig.start(fetch_from("mail"));
  rig.mute(0);
  const Rig::Pending add = rig.start(add_to("mail"));  // The lease is in the same batch.
  rig.restart_router();
  rig.advance(answer_timeout / 2);
  EXPECT_FALSE(*add || *fetch);

  rig.connect(0, true);
  rig.advance(answer_timeout / 3);
  ASSERT_FALSE(rig.router_winds_down());
  EXPECT_EQ(reply<Leased>(fetch).grants.at(0).id, reply<Added>(add).id);
  EXPECT_EQ(jobs(Status::running), 1);
  EXPECT_EQ(jobs(Status::ready), 1);
}

TEST_F(RestartedRouter, GivesUpOnASilentShardAndTheLeaseLapses) {
  const Rig::Pending fetch = rig.start(fetch_from("mail"));
  rig.mute(0);
  const Rig::Pending sent = rig.start(add_to("mail"));
  rig.connect(0, false);
  const Rig::Pending unsent = rig.start(add_to("mail"));
  rig.restart_router();
  rig.advance(answer_timeout);
  ASSERT_FALSE(rig.router_winds_down());
  EXPECT_EQ(reply<Error>(sent).code, ErrorCode::unknown);
  EXPECT_EQ(reply<Error>(fetch).code, ErrorCode::unknown);
  EXPECT_EQ(reply<Error>(unsent).code, ErrorCode::unavailable);

  rig.connect(0, true);
  rig.advance(defaults::lease);
  EXPECT_EQ(jobs(Status::ready), 1);
  EXPECT_EQ(jobs(Status::running), 0);
}

TEST_F(RestartedRouter, LetsFetchesAndAwaitsWaitOnInTheirOrderAndForTheirTime) {
  const JobId job = std::get<Added>(rig.ask(add_to("other"))).id;
  const Rig::Pending await = rig.start(AwaitJob{job});
  const Rig::Pending first = rig.start(fetch_from("mail"));
  const Rig::Pending second = rig.start(Fetch{.lease = {.queues = {"mail"}}, .wait = Millis{9000}});
  const Rig::Pending glob = rig.start(Fetch{.lease = {.queues = {"s*"}}, .match = true});
  rig.advance(Millis{6000});
  rig.restart_router();
  ASSERT_FALSE(rig.router_winds_down());
  EXPECT_FALSE(*await || *first || *second || *glob);

  rig.ask(add_to("mail"));
  rig.ask(add_to("sms"));
  rig.ask(Command{Bulk{Bulk::Action::cancel, {{job}}}});
  EXPECT_EQ(reply<Leased>(first).grants.size(), 1);
  EXPECT_EQ(reply<Leased>(glob).grants.at(0).queue, "sms");
  EXPECT_EQ(reply<JobInfo>(await).status, Status::cancelled);
  rig.advance(Millis{2900});
  EXPECT_FALSE(*second);
  rig.advance(Millis{100});
  EXPECT_TRUE(reply<Leased>(second).grants.empty());
}

TEST_F(RestartedRouter, LetsReadersOfATopicGoOnFromWhereTheyWere) {
  const Command record = TopicCommand{AddRecord{"news", "body"}};
  const auto run_of = [](const Rig::Pending& pending) {
    return std::get<Records>(reply<TopicReply>(pending)).runs.at(0);
  };
  rig.ask(record);
  PollGroup poll{.join = {"news", "group", "member"}, .wait = std::nullopt};
  poll.progress = std::get<Records>(std::get<TopicReply>(rig.ask(TopicFetch{poll}))).progress;
  const Rig::Pending polled = rig.start(TopicFetch{poll});
  const Rig::Pending read = rig.start(TopicFetch{
      ReadRecords{.topic = "news", .start = {.at = Start::At::latest}, .wait = std::nullopt}});
  rig.mute(0);
  rig.start(record);  // It is applied, and no reader hears of it.
  rig.restart_router();
  rig.connect(0, true);
  rig.advance(answer_timeout / 2);
  ASSERT_FALSE(rig.router_winds_down());
  for (const Rig::Pending& pending : {polled, read}) {
    EXPECT_EQ(run_of(pending).first, 1);
    EXPECT_EQ(run_of(pending).count, 1);
  }
}

}  // namespace
}  // namespace muster::runtime::test
