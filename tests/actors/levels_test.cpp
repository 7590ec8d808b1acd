// What lets two versions share a cluster. See docs/upgrades.md.

#include <gmock/gmock.h>

#include "runtime/model/encoder.hpp"
#include "runtime/model/storage_fault.hpp"
#include "runtime/replication/replica/replica.hpp"
#include "runtime/shard/cluster/membership.hpp"
#include "runtime/storage/memory.hpp"

namespace muster::runtime::levels_test {

struct Older {
  std::string name;
};

struct Newer {
  std::string name;
  Since<2, std::uint32_t> second;
  Since<3, std::string> third;
};

struct Novelty {
  static constexpr FeatureLevel needs_level = 4;
  bool flag = false;
};

TEST(Levels, AnOlderVersionReadsAllButWhatIsReallyNew) {
  EXPECT_EQ(encode(Newer{"n"}), encode(Older{"n"}));
  EXPECT_FALSE(decode<Newer>(encode(Older{"n"})).value().second);
  EXPECT_FALSE(decode<Older>(encode(Newer{"n", 7U})));

  const Newer read = decode<Newer>(encode(Newer{.third = std::string{"t"}})).value();
  EXPECT_FALSE(read.second);
  EXPECT_EQ(*read.third, "t");
}

TEST(Levels, AValueNeedsTheHighestLevelOfItsParts) {
  using Parts = std::vector<std::variant<Newer, Novelty>>;
  EXPECT_EQ(level_of(Parts{Newer{"n"}}), 1);
  EXPECT_EQ(level_of(Parts{Newer{"n", 0U}, Newer{}}), 2);
  EXPECT_EQ(level_of(Parts{Newer{"n", 7U, std::string{}}}), 3);
  EXPECT_EQ(level_of(Parts{Newer{}, Novelty{}}), 4);
}

TEST(Levels, TheRosterHasTheLowestOfItsMembersAndNeverGoesBack) {
  MemoryStateStore store;
  State state{store, 0, 1};
  Turn turn{state, {}, Random{0}};
  const auto enrol = [&](std::uint16_t node, FeatureLevel supports) {
    return std::holds_alternative<Done>(apply(turn, Enrol{node, {{"host", node}}, 3, supports}));
  };
  const FeatureLevel& level = state.header.roster.level;
  EXPECT_TRUE(enrol(1, 2) && enrol(2, 4) && enrol(3, 2) && enrol(1, 3));
  EXPECT_EQ(level, 2);
  apply(turn, Dismiss{3});
  EXPECT_EQ(level, 2) << "a member that is leaving may still vote";
  apply(turn, Dismiss{3, true});
  EXPECT_EQ(level, 3);
  EXPECT_FALSE(enrol(4, 2));
  EXPECT_FALSE(enrol(2, 2));
  EXPECT_EQ(level, 3);
}

class LoneReplica {
 public:
  LoneReplica() { storage_.logs().write(founding_writes(1, 1)); }

  /// Starts it, has it log an entry with the cluster at `level`, and returns the shard's level.
  FeatureLevel run(FeatureLevel supports, FeatureLevel level, bool flush) {
    const auto store = storage_.open_state(0);
    Replica replica{{.raft = {1, 1}, .supports = supports}, storage_.logs(), *store, {}};
    replica.set_target({.level = level});
    for (int round = 0; round < 20; ++round) {
      if (round == 10) {
        const Batch batch{SessionId{++sessions_}, 1, 0, encode(std::uint64_t{0})};
        replica.receive(1, Request{1, batch}, {});
      }
      replica.propose({});
      if (const auto write = replica.take_actions().write) {
        storage_.logs().write({*write});
        replica.synced(write->serial, false, {});
      }
      replica.apply({});
    }
    if (flush) replica.flush();
    return State{*store, 0, 1}.header.level;
  }

 private:
  MemoryStorage storage_{1};
  std::uint64_t sessions_ = 0;
};

TEST(Levels, ReachAShardThroughItsLogAndStopAReplicaThatIsTooOld) {
  const auto refuses = testing::ThrowsMessage<StorageFault>(testing::HasSubstr("feature level 2"));
  LoneReplica replica;
  EXPECT_EQ(replica.run(2, 1, true), 1);
  EXPECT_EQ(replica.run(1, 1, true), 1);
  EXPECT_EQ(replica.run(2, 2, false), 1);
  EXPECT_THAT([&] { replica.run(1, 1, true); }, refuses) << "at the entry";
  EXPECT_EQ(replica.run(2, 1, true), 2) << "a leader that is behind the times cannot lower it";
  EXPECT_THAT([&] { replica.run(1, 1, true); }, refuses) << "at the state";
}

}  // namespace muster::runtime::levels_test
