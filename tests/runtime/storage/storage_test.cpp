// Data folders, with real RocksDB databases in them.

#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <fstream>
#include <set>
#include <thread>

#include "runtime/model/random.hpp"
#include "runtime/model/storage_fault.hpp"
#include "runtime/storage/checksum.hpp"
#include "runtime/storage/folder/data_folder.hpp"
#include "supervisors/process/descriptor.hpp"
#include "tests/runtime/audit/audit.hpp"
#include "tests/runtime/scratch_folder.hpp"

namespace muster::runtime::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Folder : public testing::Test {
 protected:
  void found() { DataFolder{path}.initialise({7, 8, 2}, founding_writes(7, 2)); }
  std::unique_ptr<Storage> open() { return DataFolder{path}.open(); }

  /// What a kill would leave of a folder whose storage is open.
  std::unique_ptr<Storage> open_after_crash() {
    const fs::path copy = scratch / ("crash" + std::to_string(++crashes));
    // RocksDB's own threads add and delete files, and a copy across that is of no one moment.
    for (bool whole = false; !whole;) {
      fs::remove_all(copy);
      const auto before = files_of_state();
      std::error_code error;
      fs::copy(path, copy, fs::copy_options::recursive, error);
      whole = before == files_of_state();
      if (whole && error && error != std::errc::no_such_file_or_directory)
        throw std::system_error{error};
      whole &= !error;
    }
    return DataFolder{copy}.open_read_only();
  }

  [[nodiscard]] std::set<fs::path> files_of_state() const {
    return {fs::directory_iterator{path / "state"}, fs::directory_iterator{}};
  }

  auto reading_identity() {
    return [this] { return DataFolder{path}.identity(); };
  }

  ScratchFolder scratch;
  fs::path path = scratch / "data";
  int crashes = 0;
};

SharedEntry entry(Term term, std::string data) {
  return std::make_shared<const LogEntry>(
      LogEntry{term, LogEntry::Kind::commands, std::move(data)});
}

void store(StateStore& state, const Pairs& pairs) {
  for (const auto& [key, value] : pairs) state.put(key, value);
  state.commit();
}

TEST_F(Folder, RemembersWhoItsNodeIs) {
  EXPECT_FALSE(DataFolder{path}.identity());
  found();
  const Identity identity = DataFolder{path}.identity().value_or(Identity{});
  EXPECT_EQ(std::tuple(identity.node, identity.cluster, identity.shards, identity.recovered),
            std::tuple(7, 8, 2, false));
  EXPECT_EQ(open()->logs().head(1).last, 1);
}

/// Whether the page cache has the first page of the newest blob file.
bool caches_newest_blob(std::set<fs::path> files) {
  std::erase_if(files, [](const fs::path& file) { return file.extension() != ".blob"; });
  const supervisors::Descriptor file{::open(files.rbegin()->c_str(), O_RDONLY)};
  void* const page = mmap(nullptr, 1, PROT_READ, MAP_SHARED, file.get(), 0);
  unsigned char cached = 0;
  EXPECT_EQ(mincore(page, 1, &cached), 0);
  munmap(page, 1);
  return (cached & 1) != 0;
}

TEST_F(Folder, WritesLargeValuesPastThePageCacheWhileTheyKeepComing) {
  found();
  struct statx file {};
  statx(AT_FDCWD, (path / "identity").c_str(), 0, STATX_DIOALIGN, &file);
  if (file.stx_dio_offset_align == 0) GTEST_SKIP() << "the file system has no direct writes";

  Random random{1};
  Pairs pairs;
  std::vector<bool> cached;
  auto storage = open();
  for (const std::size_t size : {2000, 70'001, 70'003, 2001, 2002}) {
    std::string value(size, '\0');
    for (char& byte : value) byte = static_cast<char>(random.next());
    const std::string key = "x" + std::to_string(size);
    store(*storage->open_state(0), {{key, pairs[key] = value}});
    storage->sync_state();
    cached.push_back(caches_newest_blob(files_of_state()));
  }
  EXPECT_THAT(cached, testing::ElementsAre(true, true, false, false, true));
  storage = open_after_crash();
  for (const auto& [key, value] : pairs) EXPECT_TRUE(storage->open_state(0)->get(key) == value);
}

TEST_F(Folder, IsLockedWhileInUse) {
  std::optional<DataFolder> first{path};
  EXPECT_THAT(reading_identity(), ThrowsMessage<std::runtime_error>(HasSubstr("in use")));
  first.reset();
  EXPECT_NO_THROW(DataFolder{path});
}

TEST_F(Folder, IsNeverSetUpTwice) {
  found();
  EXPECT_THROW(DataFolder{path}.initialise({1, 1, 1}, founding_writes(1, 1)), std::runtime_error);
  EXPECT_EQ(open()->logs().head(1).last, 1);
}

TEST_F(Folder, OfANewerFormatIsRefused) {
  found();
  std::ofstream{path / "identity"}
      << seal("format " + std::to_string(format_version + 1) + "\nnode 7\ncluster 8\nshards 2\n");
  EXPECT_THAT(reading_identity(), ThrowsMessage<StorageFault>(HasSubstr("newer Muster")));
}

TEST_F(Folder, RefusesTheLogOrTheStateOfAnotherNode) {
  DataFolder{scratch / "other"}.initialise({9, 8, 2}, founding_writes(7, 2));
  for (const char* part : {"log", "state"}) {
    fs::remove_all(path);
    found();
    fs::remove_all(path / part);
    fs::rename(scratch / "other" / part, path / part);
    EXPECT_THAT([&] { open(); }, ThrowsMessage<Damage>(HasSubstr("another node"))) << part;
  }
}

TEST_F(Folder, ThatIsDamagedIsNotTakenForNew) {
  found();
  fs::remove_all(path / "log");
  EXPECT_THAT([&] { open(); }, ThrowsMessage<StorageFault>(HasSubstr("damaged")));
  std::ofstream{path / "identity"} << "format 2\nnode 7\n";
  EXPECT_THAT(reading_identity(), ThrowsMessage<StorageFault>(HasSubstr("damaged")));
  fs::remove(path / "identity");
  EXPECT_THAT(reading_identity(), ThrowsMessage<StorageFault>(HasSubstr("no 'identity'")));
}

TEST_F(Folder, IsNewAgainAfterACrashDuringItsSetUp) {
  found();
  fs::rename(path / "identity", path / "identity.new");
  const DataFolder folder{path};
  EXPECT_FALSE(folder.identity());
  folder.initialise({1, 1, 1}, founding_writes(1, 1));
  EXPECT_EQ(folder.identity().value_or(Identity{}).node, 1);
  EXPECT_EQ(folder.open()->logs().head(1).last, 0);
}

TEST_F(Folder, KeepsALogThroughOverwritesCutsAndACrash) {
  found();
  const auto storage = open();
  storage->logs().write(
      {{.head = {2, 7, 1, 4}, .entries = {entry(2, "b"), entry(2, "c"), entry(2, "d")}}});
  storage->logs().write({{.head = {3, 9, 2, 3}, .entries = {entry(3, "C")}, .cut = true}});
  const auto survivor = open_after_crash();
  LogStore& logs = survivor->logs();
  const LogHead head = logs.head(0);
  EXPECT_EQ(std::tuple(head.term, head.voted_for, head.first, head.last), std::tuple(3, 9, 2, 3));
  EXPECT_EQ(logs.read(0, 2)->data + logs.read(0, 3)->data, "bC");
  EXPECT_THROW(logs.read(0, 1), StorageFault);
  EXPECT_EQ(logs.read(1, 1)->kind, LogEntry::Kind::configuration);
}

TEST_F(Folder, CallsStateDurableOnlyOnceACrashWouldKeepIt) {
  found();
  const auto storage = open();
  const auto state = storage->open_state(0);
  store(*state, {{"k", "old"}});
  EXPECT_EQ(state->get_durable("k"), std::nullopt);
  state->start_flush();
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes{1};
  while (!state->get_durable("k") && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
  store(*state, {{"k", "new"}});
  EXPECT_EQ(state->get("k"), "new");
  EXPECT_EQ(state->get_durable("k"), "old");
  EXPECT_EQ(open_after_crash()->open_state(0)->get("k"), "old");
}

TEST_F(Folder, GivesASnapshotThatLaterCommitsDoNotChange) {
  found();
  const auto storage = open();
  const auto state = storage->open_state(0);
  store(*state, {{"a", "1"}, {"b", "2"}});
  store(*storage->open_state(1), {{"c", "another shard's"}});
  const auto snapshot = state->open_snapshot();
  state->erase("b");
  store(*state, {{"a", "later"}});
  EXPECT_EQ(snapshot->read(1).at(0).value, "1");
  EXPECT_EQ(snapshot->read(1).at(0).value, "2");
  EXPECT_TRUE(snapshot->read(1).empty());
}

TEST_F(Folder, SwitchesToAStagedSnapshotWholeOrNotAtAll) {
  found();
  const Pairs old{{"a", "old"}, {"b", "old"}};
  {
    const auto storage = open();
    const auto state = storage->open_state(0);
    store(*state, old);
    state->stage({{"c", "of a transfer that never ended"}});
    EXPECT_EQ(read_all(*state), old);
  }
  const auto storage = open();
  const auto state = storage->open_state(0);
  EXPECT_EQ(read_all(*state), old);
  for (const std::uint64_t index : {10, 20}) {
    const std::string key = std::to_string(index);
    state->stage({{key, "new"}});
    state->install_staged(index);
    const auto survivor = open_after_crash();
    EXPECT_EQ(read_all(*survivor->open_state(0)), (Pairs{{key, "new"}}));
    EXPECT_EQ(survivor->open_state(0)->installed_index(), index);
    state->clear_staged();
  }
}

}  // namespace
}  // namespace muster::runtime::test
