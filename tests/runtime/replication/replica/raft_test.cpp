// Faults that only one simulator seed in thousands has met, played to one replica by hand.

#include "runtime/replication/replica/raft.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "runtime/model/encoding.hpp"
#include "runtime/storage/memory.hpp"

namespace muster::runtime::test {
namespace {

/// Server 1 of a group that has just been founded.
class LoneReplica {
 public:
  explicit LoneReplica(std::vector<Server> servers)
      : group_{std::move(servers), 1}, log_(founded(), 0, {}, false) {}

  /// Returns the messages of that kind that have left since the last call.
  template <class Message>
  std::vector<Message> sent() {
    sync();
    std::vector<Message> messages;
    for (const Raft::Outgoing& outgoing : raft.take_messages()) {
      if (const auto* message = std::get_if<Message>(&outgoing.message))
        messages.push_back(*message);
    }
    return messages;
  }

  void wait(Millis duration) {
    raft.set_time(now_ += duration);
    raft.advance();
  }

  /// Writes entries up to `last` and takes a checkpoint there, which keeps the log from entry 3.
  void checkpoint_at(LogIndex last) {
    while (log_.head().last < last) raft.submit(LogEntry::Kind::barrier, {});
    sync();
    raft.compact({last, raft.term(), group_}, 3);
  }

  /// Server 2, whose log ends at `last`, rejects the next heartbeat.
  void reject_heartbeat(LogIndex last) {
    sent<Append>();
    wait(RaftOptions{}.heartbeat_interval);
    raft.receive(2, Appended{raft.term(), sent<Append>().at(0).previous_index, last});
  }

 private:
  LogStore& founded() {
    const auto entry = std::make_shared<const LogEntry>(
        LogEntry{1, LogEntry::Kind::configuration, encode(group_.servers)});
    store_.write({{.head = {.term = 1, .last = 1}, .entries = {entry}}});
    return store_;
  }

  void sync() {
    while (const auto write = log_.take_write()) {
      store_.write({*write});
      raft.synced(write->serial);
    }
  }

  Configuration group_;
  MemoryLogStore store_;
  Log log_;
  Instant now_{std::chrono::hours{1}};

 public:
  Raft raft{{.self = 1}, log_, {}, now_};
};

class StartingVoter : public testing::Test {
 protected:
  bool grants_pre_vote() {
    voter.raft.receive(3,
                       RequestVote{.term = 2, .last_index = 1, .last_term = 1, .pre_vote = true});
    return std::ranges::any_of(voter.sent<Vote>(), &Vote::granted);
  }

  LoneReplica voter{{{1, true}, {2, true}, {3, true}}};
};

TEST_F(StartingVoter, ListensForALeaderBeforeItBacksACandidate) {
  EXPECT_FALSE(grants_pre_vote());
  voter.wait(Millis{500});
  EXPECT_TRUE(grants_pre_vote());
}

TEST_F(StartingVoter, BacksACandidateAtOnceIfItHasSeenItsLeaderGo) {
  voter.raft.receive(2, Append{.term = 1, .previous_index = 1, .previous_term = 1});
  voter.raft.lost(2);
  EXPECT_TRUE(grants_pre_vote());
}

class AwaitedSnapshot : public testing::Test {
 protected:
  AwaitedSnapshot() {
    leader.checkpoint_at(6);
    for (int beat = 0; beat < 3; ++beat) leader.reject_heartbeat(0);
    EXPECT_FALSE(leader.raft.take_snapshot_needs().empty());
  }

  LoneReplica leader{{{1, true}, {2, false}}};
};

TEST_F(AwaitedSnapshot, IsContinuedFromTheLogIfAnOlderOneArrives) {
  leader.raft.receive(2, Appended{.term = leader.raft.term(), .last_index = 4});
  leader.checkpoint_at(9);
  leader.reject_heartbeat(4);
  const std::vector<Append> next = leader.sent<Append>();
  ASSERT_EQ(next.size(), 1);
  EXPECT_EQ(next[0].previous_index, 4);
  EXPECT_EQ(next[0].entries.size(), 5);
}

TEST_F(AwaitedSnapshot, IsAskedForAgainThoughACheckpointHasComeBetween) {
  leader.checkpoint_at(9);
  leader.reject_heartbeat(0);
  EXPECT_EQ(leader.raft.take_snapshot_needs(), std::vector<NodeId>{2});
}

}  // namespace
}  // namespace muster::runtime::test
