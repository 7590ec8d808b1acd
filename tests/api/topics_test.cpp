// Topics and their consumers.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <muster/muster.hpp>
#include <mutex>

#include "tests/actors/pool/waiting.hpp"
#include "tests/api/errors.hpp"

namespace muster::tests {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

/// What a consumer has been given. It must be made before the node, and so outlive it.
class Seen {
 public:
  /// Returns how often it has now seen that value.
  std::ptrdiff_t add(int value) {
    const std::lock_guard lock{mutex_};
    values_.push_back(value);
    return std::count(values_.begin(), values_.end(), value);
  }
  std::vector<int> values() {
    const std::lock_guard lock{mutex_};
    return values_;
  }

 private:
  std::mutex mutex_;
  std::vector<int> values_;
};

Topic topic_of_three(Node& node) {
  Topic topic = node.topic("numbers");
  topic.append_many(std::vector{1, 2, 3}, [](int) { return AppendOptions{.key = "k"}; });
  return topic;
}

TEST(Topics, GiveBackTypedRecordsUntilTheirRetentionEnds) {
  TestNode node;
  const Topic topic = topic_of_three(node);
  EXPECT_EQ(topic.append(4, {.dedup = "once"}), (RecordId{0, 3}));
  EXPECT_EQ(topic.append(5, {.dedup = "once"}), (RecordId{0, 3}));
  const auto records = topic.read<int>({0, 2});
  ASSERT_EQ(records.size(), 2);
  EXPECT_EQ(std::tuple(records[0].key, records[0].value, records[1].value), std::tuple("k", 3, 4));
  node.advance(8 * 24h);
  EXPECT_THAT([&] { return topic.read<int>({}); },
              throws(ErrorCode::out_of_range, "earliest is 4"));
  EXPECT_THAT([&] { topic.configure({.partitions = 2}); }, throws(ErrorCode::invalid, "fixed"));
}

TEST(Topics, GetWhatAHandlerEmitsOnlyIfItsAttemptSucceeds) {
  TestNode node;
  topic_of_three(node).subscribe("odd", From::earliest);
  node.work<int>("odd", [](Context& job, int number) {
    job.emit("tens", number * 10, "k");
    if (number == 2) throw Fatal{"even"};
  });
  node.drain();
  const auto records = node.topic("tens").read<int>({});
  ASSERT_EQ(records.size(), 2);
  EXPECT_EQ(std::tuple(records[0].value, records[1].value, records[1].key),
            std::tuple(10, 30, "k"));
}

TEST(Topics, MakeJobsOfWhatAFilterTakes) {
  TestNode node;
  const Topic topic = topic_of_three(node);
  EXPECT_THAT([&] { topic.subscribe("large", "size > 1"); }, throws(ErrorCode::invalid, "'size"));
  topic.subscribe("large", "body > 1", From::earliest);
  EXPECT_EQ(node.counts("large").ready, 2U);
}

TEST(Consumers, AreRestartedAtTheRecordThatFailed) {
  Seen seen;
  TestNode node;
  const Topic topic = topic_of_three(node);
  node.consume<int>("numbers", "g", [&](const Record<int>& record) {
    if (seen.add(record.value) == 1 && record.value == 2) throw std::runtime_error{"once"};
  });
  eventually([&] { return topic.lag("g") == 0; });
  EXPECT_THAT(seen.values(), ElementsAre(1, 2, 2, 3));
  EXPECT_TRUE(node.restart("pools/g@numbers/member-0"));
  topic.append(4);
  eventually([&] { return topic.lag("g") == 0; });
  EXPECT_THAT(seen.values(), ElementsAre(1, 2, 2, 3, 4));
}

TEST(Consumers, AtMostOnceCommitFirstAndPassARecordThatFails) {
  Seen seen;
  TestNode node;
  const Topic topic = topic_of_three(node);
  node.consume<int>("numbers", "g", {.at_most_once = true}, [&, topic](const Record<int>& record) {
    seen.add(topic.lag("g") == 0 ? record.value : -1);
    if (record.value == 2) throw std::runtime_error{"always"};
  });
  eventually([&] { return seen.values().size() == 3; });
  EXPECT_THAT(seen.values(), ElementsAre(1, 2, 3));
}

TEST(Consumers, SetAsideWhatCanNeverBeHandled) {
  Seen seen;
  TestNode node;
  const Topic topic = node.topic("numbers");
  topic.append("one");
  topic.append(2);
  node.consume<int>("numbers", "g", {.dead_letter_queue = "strange"},
                    [&](const Record<int>& record) { seen.add(record.value); });
  eventually([&] { return topic.lag("g") == 0; });
  EXPECT_THAT(seen.values(), ElementsAre(2));
  EXPECT_EQ(node.jobs("strange").at(0).body, R"("one")");
}

TEST(Consumers, AreToldHowMuchTheirGroupHasMissed) {
  Seen seen;
  TestNode node;
  const Topic topic = topic_of_three(node);
  topic.seek("g", RecordId{0, 1});
  node.advance(8 * 24h);
  topic.append(4);
  node.consume<int>("numbers", "g",
                    {.on_missed = [&](std::uint64_t count) { seen.add(-static_cast<int>(count)); }},
                    [&](const Record<int>& record) { seen.add(record.value); });
  eventually([&] { return topic.lag("g") == 0; });
  EXPECT_THAT(seen.values(), ElementsAre(-2, 4));
  EXPECT_EQ(topic.info().groups.at(0).missed, 2);
}

TEST(Consumers, DoNotCommitARecordWhoseHandlerWasStopped) {
  Seen seen;
  TestNode node;
  const Topic topic = topic_of_three(node);
  node.consume<int>("numbers", "g", [&](const Record<int>& record, const std::stop_token& stop) {
    if (seen.add(record.value) == 1 && record.value == 2) await_stop(stop);
  });
  eventually([&] { return seen.values().size() == 2; });
  EXPECT_TRUE(node.restart("pools/g@numbers/member-0"));
  eventually([&] { return topic.lag("g") == 0; });
  EXPECT_THAT(seen.values(), ElementsAre(1, 2, 2, 3));
}

TEST(Consumers, LeaveAStuckHandlerBehindAndHandleItsRecordAgain) {
  const auto seen = std::make_shared<Seen>();
  const std::stop_source release;
  TestNode node;
  const Topic topic = topic_of_three(node);
  node.consume<int>("numbers", "g", {.stop_timeout = 1ms},
                    [seen, stuck = release.get_token()](const Record<int>& record) {
                      if (seen->add(record.value) == 1 && record.value == 2) await_stop(stuck);
                    });
  eventually([&] { return seen->values().size() == 2; });
  EXPECT_TRUE(node.restart("pools/g@numbers/member-0"));
  eventually([&] { return topic.lag("g") == 0; });
  EXPECT_THAT(seen->values(), ElementsAre(1, 2, 2, 3));
  release.request_stop();
}

TEST(Consumers, RefuseOptionsThatCannotWork) {
  TestNode node;
  const auto consume = [&](const char* group, const ConsumeOptions& options) {
    return [&node, group, options] {
      node.consume<int>("numbers", group, options, [](const Record<int>&) {});
    };
  };
  EXPECT_THAT(consume("", {}), throws(ErrorCode::invalid, "the group's name is empty"));
  EXPECT_THAT(consume("g", {.concurrency = 0}), throws(ErrorCode::invalid, "concurrency"));
  EXPECT_THAT(consume("g", {.lease = 1ms}), throws(ErrorCode::invalid, "lease"));
  EXPECT_THAT(consume("g", {.stop_timeout = -1s}), throws(ErrorCode::invalid, "stop_timeout"));
  consume("g", {})();
  EXPECT_THAT(consume("g", {}), throws(ErrorCode::cannot_start, "already"));
}

}  // namespace
}  // namespace muster::tests
