// Recovery, from and into real folders.

#include "runtime/storage/recovery/recovery.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "runtime/model/encoding.hpp"
#include "runtime/storage/folder/data_folder.hpp"
#include "runtime/storage/folder/durable_file.hpp"
#include "runtime/storage/folder/roster_file.hpp"
#include "tests/runtime/audit/audit.hpp"
#include "tests/runtime/interpreter/interpreter.hpp"
#include "tests/runtime/scratch_folder.hpp"

namespace muster::runtime::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

// The homes of the queues are: mail 0, bills 2, sms 3.
constexpr ShardId shards = 4;
using Lengths = std::array<LogIndex, shards>;

class Disaster : public testing::Test {
 protected:
  /// Runs steps of a scenario, on the old cluster until `start_recovered` and then on the new.
  void run(std::initializer_list<std::string> steps) {
    for (const std::string& step : steps) {
      const std::size_t arrow = step.find(" -> ");
      EXPECT_EQ(node.run(step.substr(0, arrow)), arrow == step.npos ? "ok" : step.substr(arrow + 4))
          << step;
    }
  }

  Lengths lengths() {
    Lengths now{};
    for (ShardId shard = 0; shard < shards; ++shard)
      now.at(shard) = node.rig().logs().head(shard).last;
    return now;
  }

  /// Makes the folder of a follower that has stored this much of each log, and applied none.
  fs::path survivor(const std::string& name, const Lengths& stored, std::uint64_t cluster = 1) {
    std::vector<LogWrite> writes;
    for (ShardId shard = 0; shard < shards; ++shard) {
      LogWrite write{.shard = shard, .head = {.term = 9, .last = stored.at(shard)}};
      while (write.entries.size() < write.head.last)
        write.entries.push_back(node.rig().logs().read(shard, write.entries.size() + 1));
      if (write.head.last > 0) writes.push_back(write);
    }
    DataFolder{scratch / name}.initialise({5, cluster, shards}, writes);
    return scratch / name;
  }

  Recovery start_recovered(std::vector<fs::path> survivors) {
    plan.survivors = std::move(survivors);
    Recovery recovery = recover(plan);
    const DataFolder folder{plan.cluster.folder};
    node.move_to(folder.open(), folder.identity().value_or(Identity{}));
    node.rig().flush();
    for (ShardId shard = 0; shard < shards; ++shard) audit(read_all(node.rig().store(shard)));
    return recovery;
  }

  std::string refusal(std::vector<fs::path> survivors) {
    plan.survivors = std::move(survivors);
    try {
      recover(plan);
    } catch (const std::runtime_error& error) {
      return error.what();
    }
    return "it recovered";
  }

  Header header(ShardId shard) { return State{node.rig().store(shard), shard, shards}.header; }

  ScratchFolder scratch;
  Interpreter node;
  RecoveryPlan plan{.cluster = {scratch / "new", 77, 88}};
};

std::map<fs::path, std::string> files_of(const fs::path& folder) {
  std::map<fs::path, std::string> files;
  for (const auto& file : fs::recursive_directory_iterator{folder})
    files[file] = file.is_regular_file() ? read_file(file) : "";
  return files;
}

TEST_F(Disaster, EachShardComesFromWhoeverHasTheMostOfIt) {
  node.rig().ask(Command{Enrol{5, {{"old", 1}}}});
  run({"add mail a", "add sms b"});
  const Lengths early = lengths();
  run({"add mail c", "add sms d"});
  const Lengths late = lengths();
  const fs::path one = survivor("one", {late[0], late[1], 0, early[3]});
  const fs::path two = survivor("two", {early[0], 0, late[2], late[3]});

  const Recovery recovery = start_recovered({one, two});
  std::vector<std::optional<fs::path>> sources;
  for (const RecoveredShard& shard : recovery.shards) sources.push_back(shard.source);
  EXPECT_THAT(sources, testing::ElementsAre(one, one, two, two));
  EXPECT_TRUE(recovery.gaps.empty());
  run({"add mail e", "crash", "fetch mail sms count=9 -> a b c d e"});

  const Identity identity = DataFolder{plan.cluster.folder}.identity().value_or(Identity{});
  EXPECT_EQ(std::tuple(identity.node, identity.cluster, identity.recovered),
            std::tuple(77, 88, true));
  EXPECT_THAT(decode_stored<Configuration>(header(0).configuration).servers,
              testing::ElementsAre(Server{77, true}));
  EXPECT_TRUE(header(0).roster.members.empty());
}

TEST_F(Disaster, ACopyThatItsShardHadMovedOffIsOnlyTakenOnRequest) {
  run({"add mail a"});
  const fs::path old = survivor("old", lengths());
  write_roster(DataFolder{old}.roster_file(), Roster{.placement = {{9'999}}});
  EXPECT_THAT([&] { start_recovered({old}); }, testing::ThrowsMessage<std::runtime_error>(
                                                   testing::HasSubstr("--accept-stale-shards")));
  plan.accept_stale_shards = true;
  start_recovered({old});
  run({"peek mail -> a"});
}

TEST_F(Disaster, AGroupIsTakenBackToTheEndOfAPartitionThatHasLostRecords) {
  run({"topic-config mail partitions=2", "append mail a -> 0:0"});
  const Lengths early = lengths();
  run({"append mail lost -> 1:0", "poll mail g x -> 1: a lost", "commit mail g x 1 1 1"});
  const Lengths late = lengths();
  start_recovered({survivor("one", {late[0], early[1], late[2], late[3]})});
  run({"commit mail g x 1 0 1 -> STALE", "append mail b -> 0:1", "append mail c -> 1:0",
       "topic mail -> 0-2 0-1 g[xx] lags 3"});
}

TEST_F(Disaster, AHomeThatHasLostItsTopicLearnsItFromThePartitions) {
  const Lengths early = lengths();
  run({"topic-config mail partitions=2", "append mail lost -> 0:0", "append mail a -> 1:0"});
  const Lengths late = lengths();
  start_recovered({survivor("one", {early[0], late[1], late[2], late[3]})});
  run({"topic mail -> 0-0 0-1", "read mail 1 0 -> a"});
}

TEST_F(Disaster, ALaterTermBeatsALongerLog) {
  run({"add mail a"});
  const Lengths common = lengths();
  const fs::path current = survivor("current", common);
  run({"add mail never-committed", "add mail nor-this"});
  const fs::path deposed = survivor("deposed", lengths());
  const auto barrier = std::make_shared<const LogEntry>(LogEntry{9, LogEntry::Kind::barrier});
  DataFolder{current}.open()->logs().write(
      {{.head = {.term = 9, .last = common[0] + 1}, .entries = {barrier}}});

  start_recovered({deposed, current});
  run({"peek mail -> a"});
}

TEST_F(Disaster, StateAndLogAreBothReadAndNeitherIsChanged) {
  const fs::path old = survivor("old", lengths());
  node.move_to(DataFolder{old}.open(), {Rig::self, 1, shards});
  const std::string large(10'000, 'x');
  run({"add mail " + large, "add mail flushed"});
  node.rig().flush();
  run({"add mail logged"});
  node.move_to(DataFolder{survivor("elsewhere", lengths())}.open(), {Rig::self, 1, shards});
  const auto before = files_of(old);

  start_recovered({old});
  run({"fetch mail count=9 -> " + large + " flushed logged"});
  EXPECT_EQ(files_of(old), before);
}

TEST_F(Disaster, ATokenFromALostEntryStaysStale) {
  run({"add mail held", "fetch mail -> held", "add mail a"});
  const Lengths kept = lengths();
  run({"fetch mail -> a"});
  start_recovered({survivor("one", kept)});
  run({"fetch mail -> a", "finish a:1 -> STALE", "finish a:2", "finish held:1"});
}

TEST_F(Disaster, LettersFlowAgainWhenTheSenderHasLostMore) {
  run({"add mail j times=2", "fetch mail count=2 -> j1 j2", "post held", "finish j1:1 sms b"});
  Lengths kept = lengths();
  run({"post prompt", "finish j2:1 sms c"});
  kept[3] = lengths()[3];

  const Recovery recovery = start_recovered({survivor("one", kept)});
  ASSERT_EQ(recovery.gaps.size(), 1);
  const Gap gap = recovery.gaps[0];
  EXPECT_EQ(std::tuple(gap.from, gap.to, gap.lost, gap.forgotten), std::tuple(0, 3, 0, 1));
  run({"finish j2:1 sms again", "peek sms -> b c again"});
}

TEST_F(Disaster, LettersFlowAgainWhenTheReceiverHasLostMore) {
  run({"add mail j times=3", "fetch mail count=3 -> j1 j2 j3"});
  Lengths kept = lengths();
  run({"finish j1:1 sms lost", "post held", "finish j2:1 sms waiting"});
  kept[0] = lengths()[0];

  const Recovery recovery = start_recovered({survivor("one", kept)});
  ASSERT_EQ(recovery.gaps.size(), 1);
  EXPECT_EQ(recovery.gaps[0].lost, 1);
  run({"finish j3:1 sms new", "peek sms -> waiting new"});
}

TEST_F(Disaster, AParentHearsOfAChildThatIsLostAndStillWaitsForTheOthers) {
  run({"add mail p", "fetch mail -> p", "spawn p:1 kept sms"});
  Lengths kept = lengths();
  run({"spawn p:1 lost sms", "post held", "spawn p:1 posted sms", "join p:1 all -> SUSPENDED"});
  kept[0] = lengths()[0];

  start_recovered({survivor("one", kept)});
  run({"fetch mail sms count=9 -> kept posted", "finish kept:1 result=k",
       "finish posted:1 result=p", "fetch mail -> p", "join p:2 all -> kept:k lost:dead posted:p"});
}

TEST_F(Disaster, AParentHearsAgainOfAnEndThatItHasLost) {
  run({"add mail p", "fetch mail -> p", "spawn p:1 child sms", "join p:1 all -> SUSPENDED"});
  Lengths kept = lengths();
  run({"fetch sms -> child", "finish child:1 result=r"});
  kept[3] = lengths()[3];

  start_recovered({survivor("one", kept)});
  run({"fetch mail -> p", "join p:2 all -> child:r"});
}

TEST_F(Disaster, AnUndoThatIsLostIsStartedAgain) {
  run({"add mail t", "fetch mail -> t", "undo t:1 a bills", "undo t:1 b sms"});
  Lengths kept = lengths();
  run({"cancel t -> 1"});
  kept[0] = lengths()[0];

  start_recovered({survivor("one", kept)});
  run({"fetch sms bills count=9 -> unb", "finish unb:1", "fetch sms bills count=9 -> una"});
}

TEST_F(Disaster, AWideQueueOutlivesTheLossOfItsWidening) {
  const LogIndex narrow = lengths()[0];
  run({"add mail padding times=5", "delete padding1 padding2 padding3 padding4 padding5 -> 5",
       "config mail shards=2 attempts=3", "add mail a"});
  Lengths kept = lengths();
  kept[0] = narrow;

  start_recovered({survivor("one", kept)});
  run({"queue mail shards attempts ready -> 2 3 1", "config mail attempts=7", "fetch mail -> a",
       "pause mail in=yes", "add mail x -> PAUSED", "add mail x -> PAUSED"});
}

TEST_F(Disaster, APartThatNeverGotItsSettingsKeepsItsJobs) {
  run({"config mail attempts=3 max-length=9", "post held"});
  const LogIndex narrow = lengths()[0];
  run({"config mail shards=2 max-length=0 session=1 batch=1 -> a copy", "add mail lost",
       "add mail a"});
  Lengths kept = lengths();
  kept[0] = narrow;

  start_recovered({survivor("one", kept)});
  run({"queue mail shards attempts max-length -> 2 3 0", "fetch mail -> a"});
}

TEST_F(Disaster, AnActorKeepsItsStateAndTimersAlthoughTheSpreadingIsLost) {
  const LogIndex narrow = lengths()[0];
  run({"change mail ada state=10 timer=ring:1m -> 0"});
  Lengths kept = lengths();
  kept[0] = narrow;

  start_recovered({survivor("one", kept)});
  run({"queue mail actors shards -> yes 4", "advance 1m", "fetch mail run=1 -> ring",
       "carried ring -> 10"});
}

TEST_F(Disaster, MessagesThatWaitForALostSoundingGoOn) {
  run({"add sms j", "fetch sms -> j", "post held", "config mail actors=yes",
       "finish j:1 mail a actor=ada"});
  Lengths kept = lengths();
  run({"post prompt"});
  const Lengths late = lengths();
  std::copy_n(late.begin(), 2, kept.begin());

  start_recovered({survivor("one", kept)});
  run({"fetch mail run=1 wait=1s -> a"});
}

TEST_F(Disaster, AMoveTaskWhoseAnswerIsLostGoesOn) {
  run({"declare sms", "declare mail", "send sms a", "post held", "move sms to=mail", "advance 1s",
       "queue sms waiting -> 1"});
  Lengths kept = lengths();
  run({"post prompt", "queue mail ready -> 1"});
  kept[0] = lengths()[0];

  start_recovered({survivor("one", kept)});
  run({"advance 1s", "queue sms waiting ready -> 0 0", "receive mail -> a"});
}

TEST_F(Disaster, AShardThatLearnsOfTheSpreadingOnlyInTheRecoveryStillSends) {
  run({"add sms j", "fetch sms -> j"});
  const LogIndex unaware = lengths()[3];
  run({"config mail actors=yes"});
  Lengths kept = lengths();
  kept[3] = unaware;

  start_recovered({survivor("one", kept)});
  run({"finish j:1 mail a actor=ada", "fetch mail run=1 wait=1s -> a"});
}

TEST_F(Disaster, AShardThatNobodyHoldsStartsEmptyOnlyIfThatIsAccepted) {
  run({"add mail a", "add sms b", "fetch sms -> b"});
  Lengths kept = lengths();
  kept[3] = 0;
  const fs::path one = survivor("one", kept);
  EXPECT_THAT(refusal({one}), HasSubstr("holds shard 3"));
  EXPECT_FALSE(fs::exists(plan.cluster.folder));

  plan.accept_empty_shards = true;
  EXPECT_FALSE(start_recovered({one}).shards.at(3).source);
  EXPECT_GT(header(3).last_fence, 1'000'000'000);
  run({"finish b:1 -> NOJOB", "add sms c", "fetch mail sms count=9 -> a c"});
}

TEST_F(Disaster, TheWrongFoldersAreRefused) {
  const fs::path one = survivor("one", lengths());
  EXPECT_THAT(refusal({one, survivor("stranger", lengths(), 2)}), HasSubstr("different clusters"));
  EXPECT_THAT(refusal({one, one / "."}), HasSubstr("named twice"));
  EXPECT_THAT(refusal({scratch / "typo"}), HasSubstr("no folder"));
  fs::create_directory(scratch / "empty");
  EXPECT_THAT(refusal({scratch / "empty"}), HasSubstr("no node's data"));
  {
    const DataFolder running{one};
    EXPECT_THAT(refusal({one}), HasSubstr("in use"));
  }
  EXPECT_FALSE(fs::exists(plan.cluster.folder) || fs::exists(scratch / "typo"));
  plan.cluster.folder = one;
  EXPECT_THAT(refusal({one}), HasSubstr("not empty"));
}

TEST_F(Disaster, AnUnfinishedRecoveryIsNotTakenForANewFolder) {
  plan.survivors = {survivor("one", lengths())};
  recover(plan);
  fs::rename(plan.cluster.folder / "identity", plan.cluster.folder / "identity.new");
  EXPECT_THAT([&] { return DataFolder{plan.cluster.folder}.identity(); },
              testing::ThrowsMessage<StorageFault>(HasSubstr("did not finish")));
}

}  // namespace
}  // namespace muster::runtime::test
