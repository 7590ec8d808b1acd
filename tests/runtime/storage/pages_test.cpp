// A store that keeps rows in pages must look like one that does not.

#include <gtest/gtest.h>

#include <thread>

#include "runtime/storage/folder/data_folder.hpp"
#include "runtime/storage/memory.hpp"
#include "runtime/storage/state/blob_garbage.hpp"
#include "runtime/storage/state/read_ahead.hpp"
#include "tests/runtime/audit/audit.hpp"
#include "tests/runtime/property.hpp"
#include "tests/runtime/scratch_folder.hpp"

namespace muster::runtime::test {
namespace {

/// Of a body, a job, its index entry or a table between them, around a carry into the next byte.
std::string key_near_pages(int table, int number) {
  std::string key(1, "bjks"[table % 4]);
  if (key == "s") append_key(key, table / 4 % 2);
  append_key(key, 200 + number % 130);
  if (key[0] == 's') append_key(key, table / 8 % 2 == 0 ? 0 : UINT64_MAX);
  return key;
}

std::vector<std::string> first_rows(StateStore& store, const std::string& begin,
                                    const std::string& end, StateStore::Direction direction,
                                    std::size_t count) {
  std::vector<std::string> rows;
  store.scan(begin, end, direction, [&](std::string_view key, std::string_view value) {
    rows.push_back(std::string{key}.append(value));
    return rows.size() < count;
  });
  return rows;
}

void compare_pages_with_memory(StateStore& paged, const std::vector<Dice>& steps) {
  MemoryStateStore plain;
  paged.clear_staged();
  paged.install_staged(1);
  for (const Dice& dice : steps) {
    for (std::uint8_t n = 0; n <= dice[0] % 20; ++n) {
      const std::string key = key_near_pages(dice[1], dice[2] + n * (dice[3] % 4));
      const std::string value(std::array{0, 9, 384, 385, 2048, 2049}.at((dice[4] + n) % 6),
                              char(dice[5]));
      for (StateStore* store : {&paged, static_cast<StateStore*>(&plain)})
        (dice[6] + n * dice[7]) % 3 == 0 ? store->erase(key) : store->put(key, value);
    }
    if (dice[8] % 3 == 0) continue;
    // The reads then meet a commit that is under way.
    for (StateStore* store : {&paged, static_cast<StateStore*>(&plain)}) {
      if (dice[8] % 3 == 1) store->adopt("c", std::string(300'000, char(dice[5])));
      store->commit();
    }
    const std::string begin = key_near_pages(dice[1], dice[2]);
    const std::string end = std::max(begin + '\0', key_near_pages(dice[3], dice[4]));
    const auto direction = static_cast<StateStore::Direction>(dice[9] % 2);
    const auto compare_rows = [&] {
      for (int n = -2; n < 4; ++n) {
        const std::string key = key_near_pages(dice[1], dice[2] + n);
        require(paged.get(key) == plain.get(key), "a row is read as it was written");
      }
    };
    compare_rows();
    require(first_rows(paged, begin, end, direction, dice[5] + 1) ==
                first_rows(plain, begin, end, direction, dice[5] + 1),
            "a scan sees the same rows");
    compare_rows();
  }
  paged.commit();
  plain.commit();
  const Pairs all = read_all(plain);
  require(read_all(paged) == all, "a snapshot has the same rows");
  paged.clear_staged();
  for (const auto& [key, value] : all) paged.stage({{key, value}});
  paged.install_staged(2);
  require(read_all(paged) == all, "a page may be staged in pieces");
}

/// Reads jobs or bodies in order, while commits change those just ahead.
void compare_reading_ahead_with_memory(StateStore& paged, const std::vector<Dice>& steps) {
  MemoryStateStore plain;
  paged.clear_staged();
  paged.install_staged(1);
  const auto key_of = [tag = "bj"[steps.size() % 2]](std::uint64_t number) {
    std::string key(1, tag);
    append_key(key, number);
    return key;
  };
  const auto on_both = [&](const auto& change) {
    for (StateStore* store : {&paged, static_cast<StateStore*>(&plain)}) change(*store);
  };
  for (std::uint64_t number = 0; number < 6000; number += 3)
    on_both([&](StateStore& store) { store.put(key_of(number), std::to_string(number)); });
  on_both([](StateStore& store) { store.commit(); });
  std::uint64_t next = 0;
  for (const Dice& dice : steps) {
    on_both([&](StateStore& store) {
      for (const std::uint64_t ahead : {dice[0], dice[1], dice[2]}) {
        const std::string key = key_of(next + ahead * 4);
        ahead % 3 == 0 ? store.erase(key) : store.put(key, std::string(dice[3], char(dice[4])));
      }
      if (dice[5] % 2 == 0) store.adopt("c", std::string(300'000, char(dice[4])));
      store.commit();
    });
    for (const std::uint64_t end = next + dice[6] * 2; next < end; ++next)
      require(paged.get(key_of(next)) == plain.get(key_of(next)), "a row is read as last written");
    if (dice[7] % 16 == 0) next /= 2;
  }
}

class Pages : public testing::Test {
 protected:
  Pages() {
    folder.initialise({1, 1, 1}, founding_writes(1, 1));
    storage = folder.open();
    state = storage->open_state(0);
  }

  const ScratchFolder scratch;
  const DataFolder folder{scratch / "data"};
  std::unique_ptr<Storage> storage;
  std::shared_ptr<StateStore> state;
};

TEST_F(Pages, DoNotShowAboveTheStore) {
  EXPECT_EQ(falsify(25, 80, [&](const auto& steps) { compare_pages_with_memory(*state, steps); }),
            "");
}

TEST_F(Pages, ThatWereReadAheadAreNeverStale) {
  EXPECT_EQ(
      falsify(10, 30, [&](const auto& steps) { compare_reading_ahead_with_memory(*state, steps); }),
      "");
}

TEST(ReadAhead, StartsOnlyForPagesInOrderAndThenReadsThemOnAnotherThread) {
  int own_reads = 0;
  const pages::Read read = [&, self = std::this_thread::get_id()](std::string_view key) {
    if (std::this_thread::get_id() == self) ++own_reads;
    return std::string{key};
  };
  const auto reads_with_stride = [&](std::uint64_t stride) {
    ReadAhead ahead{'j'};
    for (std::uint64_t page = 1; page <= 200; ++page) {
      std::string key = "j";
      append_key(key, page * stride * pages::numbered_rows);
      EXPECT_EQ(ahead.page(key, read, {}), key);
    }
    return std::exchange(own_reads, 0);
  };
  EXPECT_EQ(reads_with_stride(1), 12);
  EXPECT_EQ(reads_with_stride(5), 12);
  EXPECT_EQ(reads_with_stride(100), 200);
}

TEST_F(Pages, AreReadIntoASnapshotInOrderAndOneLargeRowAtATime) {
  std::vector<std::string> keys;
  for (int number = 0; number < 40; ++number) {
    const std::string& key = keys.emplace_back(key_near_pages(0, number));
    state->put(key, std::string(number % 3 == 1 ? 10'000 : 10, 'x'));
  }
  state->commit();
  const auto snapshot = state->open_snapshot();
  std::vector<std::string> seen;
  for (auto pairs = snapshot->read(5000); !pairs.empty(); pairs = snapshot->read(5000)) {
    EXPECT_LT(encode(pairs).size(), 15'000);
    for (const KeyValue& pair : pairs) seen.push_back(pair.key);
  }
  EXPECT_EQ(seen, keys);
}

TEST(BlobGarbage, IsCollectedOnlyWhereThatFreesAsMuchAsItCopies) {
  const auto worth = [](const std::vector<BlobFile>& files) {
    return files_worth_emptying(files, 1000);
  };
  EXPECT_EQ(worth({}), 0);
  EXPECT_EQ(worth({{100, 0}, {100, 10}, {100, 0}}), 0);
  EXPECT_EQ(worth({{100, 99}, {100, 99}, {100, 0}, {100, 0}}), 2);
  EXPECT_EQ(worth({{100, 0}, {100, 0}, {100, 99}}), 0);
  EXPECT_EQ(worth({{100, 0}, {100, 99}, {100, 99}, {100, 0}}), 3);
}

TEST(BlobGarbage, IsCollectedOnlyAsFarAsTheDiskHasRoomForTheCopies) {
  const std::vector<BlobFile> files(10, {100, 60});
  EXPECT_EQ(files_worth_emptying(files, 130), 3);
  EXPECT_EQ(files_worth_emptying(files, 0), 0);
}

}  // namespace
}  // namespace muster::runtime::test
