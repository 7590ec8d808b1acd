// The building blocks of a shard, each against something simpler, under random use.

#include <gtest/gtest.h>

#include <map>
#include <set>

#include "runtime/model/limits.hpp"
#include "runtime/shard/cluster/membership.hpp"
#include "runtime/shard/index.hpp"
#include "runtime/shard/table.hpp"
#include "runtime/storage/folder/data_folder.hpp"
#include "runtime/storage/memory.hpp"
#include "tests/runtime/audit/audit.hpp"
#include "tests/runtime/property.hpp"
#include "tests/runtime/scratch_folder.hpp"

namespace muster::runtime::test {
namespace {

class OnEachStore : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "rocksdb") {
      const DataFolder folder{scratch_ / "data"};
      folder.initialise({1, 1, 1}, founding_writes(1, 1));
      storage_ = folder.open();
    }
  }

  /// RocksDB is slow to open, so each run gets another of its shards.
  std::shared_ptr<StateStore> empty_store() {
    if (!storage_) return std::make_shared<MemoryStateStore>();
    auto store = storage_->open_state(static_cast<ShardId>(runs_++ % limits::shards));
    for (const auto& pair : read_all(*store)) store->erase(pair.first);
    store->commit();
    return store;
  }

 private:
  ScratchFolder scratch_;
  std::unique_ptr<Storage> storage_;
  std::size_t runs_ = 0;
};

/// Keys come and go in runs of hundreds, so that windows are widened, filled and cut short.
void compare_index_with_set(StateStore& store, const std::vector<Dice>& steps) {
  std::optional<Index> index{std::in_place, store, 'i'};
  std::array<std::set<IndexKey>, 2> sets;
  for (const Dice& dice : steps) {
    const std::uint64_t group = dice[1] % 2;
    std::set<IndexKey>& set = sets.at(group);
    const std::uint64_t from = dice[2] * 8U;
    const std::size_t count = 1 + (dice[3] % 2 == 0 ? dice[4] % 4U : dice[4] * 6U);
    const auto take = [&](auto next, auto end) {
      std::vector<IndexKey> keys;
      while (next != end && keys.size() < count) keys.push_back(*next++);
      return keys;
    };
    const auto middle = take(set.lower_bound({group, from, 0}), set.end());
    switch (dice[0] % 8) {
      case 0:
      case 1:
      case 2:
        for (IndexKey key{group, from, dice[5] % 2U}; key.order < from + count; ++key.order) {
          if (set.insert(key).second) index->insert(key);
        }
        break;
      case 3:
        for (const IndexKey& key : middle) index->erase(set.extract(key).value());
        break;
      case 4:
        for (const IndexKey& key : take(set.begin(), set.end())) {
          require(index->first(group) == key, "first");
          index->erase(set.extract(key).value());
        }
        break;
      case 5:
        require(index->read(group, from, count) == middle, "read");
        require(index->read_last(group, count) == take(set.rbegin(), set.rend()), "read_last");
        break;
      default:
        index->flush();
        store.commit();
        if (dice[5] % 8 == 0) index.emplace(store, 'i');
    }
  }
  for (std::uint64_t group = 0; group < sets.size(); ++group) {
    for (const IndexKey& key : sets.at(group)) {
      require(index->first(group) == key, "first, at the end");
      index->erase(key);
    }
    require(!index->first(group), "an empty group has no first key");
  }
  index->flush();
  store.commit();
  require(read_all(store).empty(), "erased keys leave the store");
}

template <class Value>
void compare_table_with_map(StateStore& store, const std::vector<Dice>& steps,
                            Value (*value_of)(std::size_t)) {
  std::optional<Table<std::uint64_t, Value>> table{std::in_place, store, 't'};
  std::map<std::uint64_t, Value> map;
  for (const Dice& dice : steps) {
    const std::uint64_t key = std::uint64_t{dice[1] % 6U} << (dice[2] % 2 * 61);
    const Value value = value_of(dice[3]);
    const bool present = map.contains(key);
    switch (dice[0] % 8) {
      case 6:
      case 7:
        if constexpr (!std::is_same_v<Value, std::string>) table->shelve(key);
        break;
      case 0:
      case 1: (present ? table->edit_at(key) : table->insert(key, {})) = map[key] = value; break;
      case 2:
        if (map.erase(key) > 0) table->erase(key);
        break;
      case 3:
      case 4:
        require(present ? table->at(key) == map[key] : table->edit(key) == nullptr, "find");
        break;
      default:
        table->flush();
        store.commit();
        require(read_all(store).size() == map.size(), "only present rows are stored");
        if (dice[4] % 2 == 0) table.emplace(store, 't');
        auto next = map.lower_bound(key);
        table->scan(key, [&](const Value& row) {
          require(next != map.end() && next++->second == row, "scan");
          return true;
        });
        require(next == map.end(), "a scan reaches the end");
    }
  }
}

TEST_P(OnEachStore, AnIndexIsASet) {
  EXPECT_EQ(
      falsify(40, 80, [&](const auto& steps) { compare_index_with_set(*empty_store(), steps); }),
      "");
}

TEST_P(OnEachStore, AnIndexKeepsTheKeysThatOverflowAWindow) {
  const auto store = empty_store();
  Index index{*store, 'i'};
  ASSERT_FALSE(index.first(0));  // Its window now covers the whole group.
  constexpr std::uint64_t keys = 5000;
  for (std::uint64_t order = 0; order < keys; ++order) index.insert({0, order, 0});
  index.flush();
  store->commit();
  for (std::uint64_t order = 0; order < keys; ++order) {
    ASSERT_EQ(index.first(0), (IndexKey{0, order, 0}));
    index.erase({0, order, 0});
  }
}

TEST_P(OnEachStore, ATableIsAMap) {
  const auto as_they_are_and_encoded = [&](const auto& steps) {
    compare_table_with_map<std::string>(*empty_store(), steps,
                                        [](std::size_t n) { return std::string(n, 'v'); });
    compare_table_with_map<std::uint64_t>(*empty_store(), steps, [](std::size_t n) { return n; });
  };
  EXPECT_EQ(falsify(100, 100, as_they_are_and_encoded), "");
}

INSTANTIATE_TEST_SUITE_P(Stores, OnEachStore, testing::Values("memory", "rocksdb"),
                         [](const auto& info) { return info.param; });

/// Shard 0's roster.
class Cluster {
 public:
  explicit Cluster(ShardId shards) : state_(store_, 0, shards) {}

  Reply enrol(NodeId node, std::uint16_t port, std::uint32_t voters = 3) {
    return runtime::apply(turn_, Enrol{node, {{"host", port}}, voters});
  }
  Reply dismiss(NodeId node, bool released) {
    return runtime::apply(turn_, Dismiss{node, released});
  }
  [[nodiscard]] const Roster& roster() const { return state_.header.roster; }

 private:
  MemoryStateStore store_;
  State state_;
  Turn turn_{state_, {}, Random{0}};
};

using Placement = std::vector<std::vector<NodeId>>;

/// How many shards have to be copied to get from one placement to another.
std::size_t copies_needed(const Placement& before, const Placement& after) {
  std::size_t copies = 0;
  for (std::size_t shard = 0; shard < before.size(); ++shard) {
    for (const NodeId node : after[shard]) copies += 1 - std::ranges::count(before[shard], node);
  }
  return copies;
}

std::size_t held_by(NodeId node, const Placement& placement) {
  return std::ranges::count_if(
      placement, [&](const auto& group) { return std::ranges::count(group, node) > 0; });
}

void require_even(const Roster& roster) {
  std::multiset<std::size_t> copies;
  std::multiset<std::size_t> leads;
  for (const Member& member : roster.members) {
    copies.insert(held_by(member.id, roster.placement));
    leads.insert(std::ranges::count_if(
        roster.placement, [&](const auto& group) { return group.front() == member.id; }));
  }
  require(*copies.rbegin() - *copies.begin() <= 1, "copies are spread evenly");
  require(*leads.rbegin() - *leads.begin() <= 1, "leaders are spread evenly");
  for (const auto& group : roster.placement) {
    const std::size_t voters = std::min<std::size_t>(roster.voters, roster.members.size());
    require(group.size() == voters && std::set(group.begin(), group.end()).size() == voters,
            "each shard has its voters");
    for (const NodeId node : group) require(roster.find(node) != nullptr, "only members vote");
  }
}

void join_and_leave(const std::vector<Dice>& steps) {
  if (steps.empty()) return;
  Cluster cluster{static_cast<ShardId>(1 + steps[0][2] % 32)};
  const Roster& roster = cluster.roster();
  std::uint16_t port = 1;
  cluster.enrol(1, port, 1 + steps[0][3] % 3 * 2);
  for (const Dice& dice : steps) {
    const Placement before = roster.placement;
    if (dice[0] % 3 > 0 || roster.members.size() == 1) {
      const NodeId node = NodeId{dice[1]} << 16 | ++port;
      cluster.enrol(node, port);
      require(copies_needed(before, roster.placement) == held_by(node, roster.placement),
              "a join only copies shards to the newcomer");
    } else {
      const NodeId node = roster.members[dice[1] % roster.members.size()].id;
      cluster.dismiss(node, true);
      require(copies_needed(before, roster.placement) <= held_by(node, before) * 3 / 2 + 1,
              "a removal copies little more than what was lost");
    }
    require_even(roster);
  }
}

TEST(Placement, StaysEvenAndMovesLittle) { EXPECT_EQ(falsify(300, 24, join_and_leave), ""); }

TEST(Membership, ARemovedNodeNeverReturnsAndTheLastOneStays) {
  Cluster cluster{4};
  cluster.enrol(1, 1);
  cluster.enrol(2, 2);
  cluster.dismiss(2, false);
  EXPECT_EQ(held_by(2, cluster.roster().placement), 0);
  EXPECT_TRUE(std::holds_alternative<Error>(cluster.dismiss(1, false)));
  cluster.dismiss(2, true);
  EXPECT_TRUE(std::holds_alternative<Error>(cluster.enrol(2, 2)));
  EXPECT_EQ(cluster.roster().members.size(), 1);
}

TEST(Membership, ANewNodeAtAnOldAddressReplacesItsOldSelf) {
  Cluster cluster{4};
  cluster.enrol(1, 1);
  cluster.enrol(2, 2);
  cluster.enrol(3, 2);
  EXPECT_TRUE(cluster.roster().find(2)->leaving);
  EXPECT_EQ(held_by(2, cluster.roster().placement), 0);
  EXPECT_EQ(held_by(3, cluster.roster().placement), 4);
}

}  // namespace
}  // namespace muster::runtime::test
