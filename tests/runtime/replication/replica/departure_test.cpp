// A replica drops its copy of a shard that has moved away, and only when that is safe.

#include <gtest/gtest.h>

#include "runtime/replication/replica/replica.hpp"
#include "runtime/storage/memory.hpp"

namespace muster::runtime::test {
namespace {

/// Node 2 has had two entries from node 1, and the roster has then moved the shard to 1, 3 and 4.
class MovedShard : public testing::Test {
 protected:
  MovedShard() {
    open();
    const std::vector<Server> group{{1, true}, {2, true}, {3, true}};
    receive(1, RaftMessage{Append{
                   1, 0, 0, 2, {entry(LogEntry::Kind::configuration, encode(group)), barrier()}}});
    replica->flush();
  }

  static SharedEntry entry(LogEntry::Kind kind, std::string data) {
    return std::make_shared<const LogEntry>(LogEntry{1, kind, std::move(data)});
  }
  static SharedEntry barrier() { return entry(LogEntry::Kind::barrier, {}); }

  void open() {
    replica.emplace(ReplicaOptions{.raft = {.self = 2, .seed = 1}}, logs, store, now);
    replica->set_target({.voters = {1, 3, 4}, .level = 3});
  }

  void receive(NodeId from, ToReplica message) {
    replica->receive(from, std::move(message), now);
    settle();
  }

  void settle() {
    for (int round = 0; round < 3; ++round) {
      replica->propose(now);
      replica->apply(now);
      Actions actions = replica->take_actions();
      std::ranges::move(actions.messages, std::back_inserter(sent));
      if (!actions.write) continue;
      logs.write({*actions.write});
      replica->synced(actions.write->serial, false, now);
    }
  }

  std::optional<std::uint64_t> question_after(Millis silence) {
    sent.clear();
    now.instant += silence;
    settle();
    for (const Envelope& envelope : sent) {
      if (const auto* ask = std::get_if<AskToLeave>(std::get_if<ToReplica>(&envelope.body)))
        return ask->question;
    }
    return std::nullopt;
  }

  Dismissal dismissal() { return {question_after(Millis{10'000}).value_or(0), 1, 4}; }
  bool has_copy() { return !store.pairs().empty() && logs.head(0).last > 0; }

  bool votes_for_a_log_of(LogIndex entries) {
    sent.clear();
    receive(3, RaftMessage{RequestVote{logs.head(0).term + 1, entries, 1, false, true}});
    return std::ranges::any_of(sent, [](const Envelope& envelope) {
      const auto* vote =
          std::get_if<Vote>(std::get_if<RaftMessage>(std::get_if<ToReplica>(&envelope.body)));
      return vote != nullptr && vote->granted;
    });
  }

  MemoryLogStore logs;
  MemoryStateStore store;
  Now now{Instant{Millis{1000}}, {}};
  std::optional<Replica> replica;
  std::vector<Envelope> sent;
};

TEST_F(MovedShard, IsDroppedOnItsLeadersWordAndNotBefore) {
  EXPECT_FALSE(question_after(Millis{9000}));
  const Dismissal word = dismissal();
  receive(1, Dismissal{word.question + 1, 1, 4});
  receive(1, Dismissal{word.question, 0, 4});
  EXPECT_TRUE(has_copy());
  receive(1, word);
  EXPECT_TRUE(store.pairs().empty());
  EXPECT_EQ(std::pair(logs.head(0).last, logs.head(0).term), std::pair(0UL, 1UL));
  EXPECT_FALSE(question_after(Millis{20'000}));
}

TEST_F(MovedShard, IsKeptIfALeaderHasSpokenSinceTheQuestion) {
  const Dismissal word = dismissal();
  receive(1, RaftMessage{Append{1, 2, 1, 2}});
  receive(1, word);
  EXPECT_TRUE(has_copy());
}

TEST_F(MovedShard, IsKeptWhileSomeMemberMayBeTooOldToBeAsked) {
  replica->set_target({.voters = {1, 3, 4}, .level = 2});
  EXPECT_FALSE(question_after(Millis{20'000}));
}

TEST_F(MovedShard, HasNoVoteUntilItHasAllThatItHadAgain) {
  receive(1, dismissal());
  EXPECT_FALSE(votes_for_a_log_of(1));
  open();
  EXPECT_FALSE(votes_for_a_log_of(1));
  const std::vector<Server> group{{1, true}, {2, true}, {3, true}};
  receive(1, RaftMessage{Append{1,
                                0,
                                0,
                                0,
                                {entry(LogEntry::Kind::configuration, encode(group)), barrier(),
                                 barrier(), barrier()}}});
  EXPECT_FALSE(votes_for_a_log_of(1));
  EXPECT_TRUE(votes_for_a_log_of(4));
}

TEST_F(MovedShard, ThatCrashesBetweenItsStateAndItsLogStartsEmpty) {
  logs.write({{.head = {1, 0, 2, 2}, .cut = true}});
  replica->receive(1, dismissal(), now);
  open();
  settle();
  EXPECT_EQ(logs.head(0).last, 0);
  EXPECT_FALSE(votes_for_a_log_of(1));
}

}  // namespace
}  // namespace muster::runtime::test
