// The log on disk, with segments so small that it turns over all the time.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <future>

#include "runtime/model/encoding.hpp"
#include "runtime/model/storage_fault.hpp"
#include "runtime/storage/log/replay.hpp"
#include "runtime/storage/log/segmented_log.hpp"
#include "runtime/storage/memory.hpp"
#include "tests/runtime/property.hpp"
#include "tests/runtime/scratch_folder.hpp"

namespace muster::runtime::test {
namespace {

constexpr std::size_t small_segment = 16 << 10;
constexpr ShardId log_shards = 3;

class SmallLog {
 public:
  SmallLog() : log_(open_segmented_log(folder, 1, Opening::create, small_segment)) {}

  LogStore* operator->() { return log_.get(); }
  void reopen(Opening opening = Opening::existing) {
    log_.reset();
    log_ = open_segmented_log(folder, 1, opening, small_segment);
  }

  /// Adds an entry whose data names its index, and keeps at most that many.
  void add(ShardId shard, std::size_t bytes, LogIndex keep = UINT32_MAX) {
    LogHead head = log_->head(shard);
    ++head.last;
    head.first = std::max(head.first + keep, head.last + 1) - keep;
    std::string data = std::to_string(head.last);
    data.resize(bytes, ' ');
    log_->write({{shard, 0, head, {std::make_shared<const LogEntry>(LogEntry{1, {}, data})}}});
  }

  [[nodiscard]] std::vector<std::filesystem::path> files() const {
    std::vector<std::filesystem::path> paths;
    for (const SegmentNumber number : list_segments(folder))
      paths.push_back(segment_path(folder, number));
    return paths;
  }

  const ScratchFolder scratch;
  const std::filesystem::path folder = scratch / "log";

 private:
  std::unique_ptr<LogStore> log_;
};

/// A vote, new entries in place of the last few, a cut, or a new start after a snapshot.
LogWrite random_write(ShardId shard, LogHead head, const Dice& dice, std::uint8_t turn) {
  LogWrite write{.shard = shard, .cut = true};
  const int kind = (dice[1] + turn) % 16;
  if (kind == 0) head = {head.term + 1, dice[2], head.first, head.last};
  if (kind == 1) head = {head.term, head.voted_for, head.last + 10, head.last + 9};
  if (kind == 2) head.last -= std::min<LogIndex>(dice[2] % 4, head.last + 1 - head.first);
  if (kind > 11 && shard == 0) head.first = std::max(head.first + 2, head.last + 1) - 2;
  for (int n = 0; kind > 1 && n < dice[3] % 4; ++n, ++head.last) {
    const std::size_t bytes = shard == 0 ? std::array{0, 70, 3000, 20'000}.at(dice[4] % 4) : 300;
    write.entries.push_back(std::make_shared<const LogEntry>(LogEntry{
        dice[5], LogEntry::Kind(dice[6] % 3), std::string(bytes, char(dice[7] + n + turn))}));
  }
  write.head = head;
  return write;
}

void require_same_logs(SmallLog& log, LogStore& model) {
  for (ShardId shard = 0; shard < log_shards; ++shard) {
    const LogHead head = model.head(shard);
    require(encode(log->head(shard)) == encode(head), "the head is the last that was written");
    for (LogIndex index = head.first; index <= head.last; ++index) {
      require(encode(*log->read(shard, index)) == encode(*model.read(shard, index)),
              "an entry is the last that was written at its index");
    }
  }
}

TEST(SegmentedLog, HoldsWhatALogInMemoryDoesThroughRestarts) {
  const auto property = [](const std::vector<Dice>& steps) {
    SmallLog log;
    MemoryLogStore model;
    for (const Dice& dice : steps) {
      std::vector<LogWrite> writes;
      for (std::uint8_t turn = 0; turn <= dice[8] % 3; ++turn) {
        const auto shard = static_cast<ShardId>(std::max((dice[0] + turn) % 6 - 3, 0));
        model.write({writes.emplace_back(random_write(shard, model.head(shard), dice, turn))});
      }
      log->write(writes);
      if (dice[9] % 16 == 0) log.reopen();
      if (dice[9] % 4 == 0) require_same_logs(log, model);
    }
    log.reopen(Opening::read_only);
    require_same_logs(log, model);
  };
  EXPECT_EQ(falsify(15, 200, property), "");
}

TEST(SegmentedLog, IsNotKeptLongByAQuietShardWhichMayBeReadMeanwhile) {
  SmallLog log;
  for (int n = 0; n < 20; ++n) log.add(1, 500);
  std::atomic<bool> done = false;
  auto wrong_reads = std::async(std::launch::async, [&] {
    int wrong = 0;
    for (LogIndex n = 0; !done; ++n)
      wrong += std::stoul(log->read(1, n % 20 + 1)->data) != n % 20 + 1 ? 1 : 0;
    return wrong;
  });
  for (int n = 0; n < 300; ++n) log.add(0, 5000, 2);
  done = true;
  EXPECT_EQ(wrong_reads.get(), 0);
  EXPECT_GT(list_segments(log.folder).back(), 90);
  EXPECT_LT(log.files().size(), 12);
  log.reopen();
  EXPECT_EQ(std::stoul(log->read(1, 1)->data), 1);
}

TEST(SegmentedLog, RefusesToOpenWithoutAnyOfItsSegmentsOrTheEndOfOne) {
  SmallLog log;
  for (int n = 0; n < 9; ++n) log.add(0, 5000);
  ASSERT_EQ(log.files().size(), 3);
  for (const std::filesystem::path& file : log.files()) {
    const auto refusal = testing::ThrowsMessage<Damage>(testing::HasSubstr(file.string()));
    std::filesystem::rename(file, log.scratch / "aside");
    EXPECT_THAT([&] { log.reopen(); }, refusal);
    std::filesystem::copy(log.scratch / "aside", file);
    std::filesystem::resize_file(file, 11'000);
    EXPECT_THAT([&] { log.reopen(); }, refusal);
    std::filesystem::rename(log.scratch / "aside", file);
  }
  log.reopen();
  EXPECT_EQ(log->head(0).last, 9);
}

TEST(SegmentedLog, NoticesDamageThatComesAfterItsStart) {
  SmallLog log;
  for (int n = 0; n < 4; ++n) log.add(0, 5000);
  std::filesystem::resize_file(log.files().front(), 7000);
  EXPECT_EQ(log->read(0, 1)->data.size(), 5000);
  EXPECT_THROW(log->read(0, 2), Damage);
}

}  // namespace
}  // namespace muster::runtime::test
