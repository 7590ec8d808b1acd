// Backups of a node on a virtual clock, restored into real folders.

#include <gtest/gtest.h>

#include "runtime/storage/folder/data_folder.hpp"
#include "runtime/storage/recovery/recovery.hpp"
#include "tests/runtime/audit/audit.hpp"
#include "tests/runtime/interpreter/interpreter.hpp"
#include "tests/runtime/scratch_folder.hpp"

namespace muster::runtime::test {
namespace {

// The homes of the queues are: mail 0, b 1, bills 2, sms 3.
class BackedUp : public testing::Test {
 protected:
  static constexpr BackupId id{1};
  static constexpr ShardId shard_count = 4;

  void run(std::initializer_list<std::string> steps) {
    for (const std::string& step : steps) {
      const std::size_t arrow = step.find(" -> ");
      EXPECT_EQ(node.run(step.substr(0, arrow)), arrow == step.npos ? "ok" : step.substr(arrow + 4))
          << step;
    }
  }

  Reply ask(BackupQuery query) { return node.rig().ask(Query{query}); }

  static std::optional<ErrorCode> refusal(const Reply& reply) {
    const auto* error = std::get_if<Error>(&reply);
    return error != nullptr ? std::optional{error->code} : std::nullopt;
  }

  /// Leaves every shard pinned but 1, which has yet to hear of the backup.
  Rig::Pending begin_without_shard_1() {
    run({"cut 3"});
    Rig::Pending begun = node.rig().start(Query{BackupQuery{BeginBackup{id}}});
    run({"cut 1", "mend 3"});
    return begun;
  }

  void copy() {
    BackupWriter writer{scratch / "backup"};
    BackupManifest manifest{format_version};
    for (ShardId shard = 0; shard < shard_count; ++shard) {
      std::uint64_t piece = 0;
      manifest.shards.push_back(writer.write(shard, [&] {
        return std::get<BackupPiece>(ask(ReadBackup{id, shard, piece++})).bytes;
      }));
    }
    writer.finish(manifest);
  }

  void start_restored(const std::string& name = "new", WallTime now = Rig::first_day) {
    const NewCluster cluster{scratch / name, 77, 88, now};
    EXPECT_TRUE(restore(BackupReader{scratch / "backup"}, cluster, [](auto) {}).gaps.empty());
    const DataFolder folder{cluster.folder};
    node.move_to(folder.open(), folder.identity().value_or(Identity{}));
    node.rig().flush();
    for (ShardId shard = 0; shard < shard_count; ++shard) audit(read_all(node.rig().store(shard)));
  }

  Fence last_fence() {
    node.rig().flush();
    return Fence{State{node.rig().store(0), 0, shard_count}.header.last_fence};
  }

  ScratchFolder scratch;
  Interpreter node;
};

TEST_F(BackedUp, WhatIsInThePostArrivesOnceAfterARestore) {
  run({"config mail dead-letter-queue=b", "subscribe bills sms", "add mail j times=4",
       "fetch mail count=4 -> j1 j2 j3 j4", "post held", "finish j1:1 sms next",
       "fail j2:1 fatal=yes -> dead", "emit j3:1 bills record", "spawn j4:1 child bills",
       "join j4:1 all -> SUSPENDED"});
  ask(BeginBackup{id});
  run({"post prompt", "add mail later"});
  copy();

  start_restored();
  run({"peek sms -> next record", "peek b -> j2", "peek mail -> none", "show later status -> none",
       "fetch bills count=9 -> child", "finish child:1 result=r", "fetch mail -> j4",
       "join j4:2 all -> child:r"});
}

TEST_F(BackedUp, NoShardAnswersAChangeUntilAllArePinned) {
  run({"add mail j", "fetch mail -> j"});
  const Rig::Pending begun = begin_without_shard_1();
  run({"finish j:1 b next as=late", "answer late -> waiting", "mend 1", "answer late -> ok",
       "peek b -> next"});
  EXPECT_EQ(std::get<BackupBegun>(begun->value()).jobs, 1);
  copy();

  start_restored();
  run({"show j status -> running", "peek b -> none"});
}

TEST_F(BackedUp, APauseEndsByItselfAndThenTheBackupIsRefused) {
  const Rig::Pending begun = begin_without_shard_1();
  run({"add mail j as=late", "advance 2s", "answer late -> ok", "mend 1"});
  EXPECT_EQ(refusal(begun->value()), ErrorCode::unavailable);
  EXPECT_EQ(refusal(ask(ReadBackup{id})), ErrorCode::unavailable);
}

TEST_F(BackedUp, APieceMayBeRepeatedButNotSkippedAndALeadersEndLosesTheRest) {
  ask(BeginBackup{id});
  const std::string first = std::get<BackupPiece>(ask(ReadBackup{id})).bytes;
  EXPECT_FALSE(first.empty());
  EXPECT_EQ(std::get<BackupPiece>(ask(ReadBackup{id})).bytes, first);
  EXPECT_EQ(refusal(ask(ReadBackup{id, 0, 2})), ErrorCode::invalid);
  run({"crash"});
  EXPECT_EQ(refusal(ask(ReadBackup{id, 0, 1})), ErrorCode::unavailable);
}

TEST_F(BackedUp, OnlyAFewAreKeptAndNotForEver) {
  for (std::uint64_t each = 1; each <= 4; ++each)
    EXPECT_FALSE(refusal(ask(BeginBackup{BackupId{each}})));
  EXPECT_EQ(refusal(ask(BeginBackup{BackupId{5}})), ErrorCode::too_big);
  run({"advance 1m"});
  EXPECT_FALSE(refusal(ask(BeginBackup{BackupId{5}})));
}

TEST_F(BackedUp, FencesGrowFromOneRestoreOfItToTheNext) {
  run({"add mail j"});
  ask(BeginBackup{id});
  copy();
  run({"fetch mail -> j"});
  start_restored("first");
  run({"fetch mail -> j", "finish j:1 -> STALE"});
  const Fence first = last_fence();

  start_restored("second", Rig::first_day + std::chrono::seconds{1});
  EXPECT_GT(last_fence(), first);
  run({"fetch mail -> j", "finish j:2 -> STALE", "finish j:3"});
}

}  // namespace
}  // namespace muster::runtime::test
