// The state's writes wait in line, and nothing that reads the state waits for them.

#include "runtime/storage/state/state_writer.hpp"

#include <gtest/gtest.h>
#include <rocksdb/db.h>

#include <future>

#include "runtime/storage/folder/file_errors.hpp"
#include "runtime/storage/memory.hpp"
#include "runtime/storage/state/reclaimer.hpp"
#include "runtime/storage/state/rocks.hpp"
#include "tests/runtime/audit/audit.hpp"
#include "tests/runtime/property.hpp"
#include "tests/runtime/scratch_folder.hpp"

namespace muster::runtime::test {
namespace {

/// Holds up a writer, as RocksDB does, for as long as it lives.
class WriteStall {
 public:
  explicit WriteStall(StateWriter& writer) {
    writer.add(0, 0, [ended = end_.get_future().share()] { ended.wait(); });
  }

 private:
  std::promise<void> end_;
};

TEST(StateWriter, AsksOnlyTheShardsThatHaveMuchWaitingToWait) {
  StateWriter writer;
  {
    const WriteStall stall{writer};
    writer.add(1, 10 << 20, [] {});
    EXPECT_FALSE(writer.is_behind(1));
    writer.add(2, 20 << 20, [] {});
    writer.add(3, 100, [] {});
    EXPECT_TRUE(writer.is_behind(1));
    EXPECT_TRUE(writer.is_behind(2));
    EXPECT_FALSE(writer.is_behind(3));
  }
  writer.finish();
  EXPECT_FALSE(writer.is_behind(2));
}

TEST(StateWriter, WritesNothingAfterAFailureAndReportsIt) {
  bool written = false;
  {
    StateWriter writer;
    writer.add(0, 0, [] { throw DiskFull{"no room"}; });
    writer.add(1, 0, [&] { written = true; });
    EXPECT_THROW(writer.finish(), DiskFull);
    EXPECT_THROW(static_cast<void>(writer.is_behind(1)), DiskFull);
  }
  EXPECT_FALSE(written);
}

std::vector<std::string> scanned_rows(StateStore& store, const std::string& begin,
                                      const std::string& end, const Dice& dice) {
  std::vector<std::string> rows;
  store.scan(begin, end, static_cast<StateStore::Direction>(dice[6] % 2),
             [&](std::string_view key, std::string_view value) {
               rows.push_back(std::string{key}.append(value));
               return rows.size() <= dice[7];
             });
  return rows;
}

void compare_stalled_with_memory(StateStore& stored, StateWriter& writer,
                                 const std::vector<Dice>& steps) {
  const auto key_of = [](int table, int number) {
    std::string key(1, "jk"[table % 2]);
    append_key(key, number % 50);
    return key;
  };
  MemoryStateStore plain;
  stored.clear_staged();
  stored.install_staged(1);
  std::optional<WriteStall> stall;
  std::unique_ptr<Snapshot> held;
  for (const Dice& dice : steps) {
    if (dice[0] % 5 == 0) stall.emplace(writer);  // The writer then catches up as far as that.
    if (dice[0] % 7 == 0) held = stored.open_snapshot();
    for (StateStore* store : {&stored, static_cast<StateStore*>(&plain)}) {
      for (int n = 0; n <= dice[1] % 12; ++n) {
        const std::string key = key_of(dice[2], dice[3] + n);
        (dice[4] + n) % 3 == 0 ? store->erase(key)
                               : store->put(key, std::string(dice[5] * 2U, char(dice[4])));
      }
      store->commit();
    }
    for (int n = 0; n < 50; n += 7) {
      const std::string key = key_of(dice[8], dice[9] + n);
      require(stored.get(key) == plain.get(key), "a row is read as it was last committed");
    }
    const std::string begin = key_of(0, dice[8]);
    const std::string end = key_of(1, dice[9]);
    require(scanned_rows(stored, begin, end, dice) == scanned_rows(plain, begin, end, dice),
            "a scan sees the same rows");
    require(read_all(stored) == read_all(plain), "a snapshot has the same rows");
  }
}

TEST(StateWriter, ThatIsStalledHidesNoCommitFromAnyRead) {
  const ScratchFolder scratch;
  rocksdb::Options options;
  options.create_if_missing = true;
  rocksdb::DB* opened = nullptr;
  ASSERT_TRUE(rocksdb::DB::Open(options, scratch / "state", &opened).ok());
  const std::unique_ptr<rocksdb::DB> db{opened};
  Reclaimer reclaimer{*db};
  StateWriter writer;
  const auto state = make_rocks_state({*db, writer, reclaimer}, 0);
  const auto compare = [&](const auto& steps) {
    compare_stalled_with_memory(*state, writer, steps);
  };
  EXPECT_EQ(falsify(15, 60, compare), "");
}

TEST(FileErrors, OfRocksDbAreToldApartByWhatCanMendThem) {
  const auto fails = [](const char* context, int error) {
    runtime::require(rocksdb::Status::IOError(context, std::generic_category().message(error)),
                     "go on");
  };
  EXPECT_THROW(fails("While pread offset 0 len 9: 1.sst", EIO), Damage);
  EXPECT_THROW(fails("While reading file sequentially: MANIFEST-1", EIO), Damage);
  EXPECT_THROW(fails("While appending to file: 1.sst", EDQUOT), DiskFull);
  EXPECT_THROW(fails("While open a file for appending: 1.sst", EMFILE), Shortage);
  try {
    fails("While fdatasync: 1.sst", EIO);
    ADD_FAILURE() << "a failed sync is no failure";
  } catch (const StorageFault& fault) {
    EXPECT_EQ(typeid(fault), typeid(StorageFault));
  }
}

}  // namespace
}  // namespace muster::runtime::test
