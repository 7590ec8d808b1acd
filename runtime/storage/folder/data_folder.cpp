#include "runtime/storage/folder/data_folder.hpp"

#include <algorithm>
#include "runtime/model/limits.hpp"
#include "runtime/model/storage_fault.hpp"
#include "runtime/storage/checksum.hpp"
#include "runtime/storage/folder/durable_file.hpp"
#include "runtime/storage/folder/fields.hpp"
#include "runtime/storage/folder/quoted.hpp"
#include "runtime/storage/folder/roster_file.hpp"
#include "runtime/storage/log/sync_mark.hpp"
#include "runtime/storage/recovery/verifying.hpp"
#include "runtime/storage/state/rocks.hpp"

namespace muster::runtime {
namespace {

namespace fs = std::filesystem;

constexpr const char* identity_file = "identity";
/// Exists while the folder is being set up, and then becomes the identity file.
constexpr const char* draft_file = "identity.new";
constexpr const char* suspect_file = "suspect";
constexpr int max_repairs = 3;

std::string identity_text(const Identity& identity) {
  return seal(field_line("format", format_version) + field_line("node", identity.node) +
              field_line("cluster", identity.cluster) + field_line("shards", identity.shards) +
              (identity.recovered ? field_line("recovered", 1) : ""));
}

fs::path made_if_absent(const fs::path& path) {
  std::error_code error;
  if (fs::create_directories(path, error)) {
    std::error_code ignored;                               // Not every file system has modes.
    fs::permissions(path, fs::perms::owner_all, ignored);  // It has every job's body.
  }
  if (!error) return path;
  throw std::runtime_error{"cannot use " + quoted(path) + " as a data folder: " + error.message()};
}

std::string legible_part_of(const fs::path& file) try {
  return read_file(file);
} catch (const Damage&) {
  return {};
}

}  // namespace

DataFolder::DataFolder(const fs::path& path, FolderLock::Use use)
    : path_(made_if_absent(path)), lock_(path_, use) {}

std::optional<Identity> DataFolder::identity() const {
  const fs::path file = path_ / identity_file;
  if (!fs::exists(file)) {
    // Taking it for new would found an empty cluster where the operator expects their jobs.
    if (fs::exists(path_ / draft_file) &&
        parse_fields(read_file(path_ / draft_file))["recovered"] != 0) {
      throw StorageFault{
          quoted(path_) +
          " holds a recovery or a restore that did not finish: delete it, and run that again"};
    }
    const bool has_data = fs::exists(path_ / "log") || fs::exists(path_ / "state");
    if (!has_data || fs::exists(path_ / draft_file)) return std::nullopt;
    throw Damage{quoted(path_) +
                 " has a 'log' or 'state' but no 'identity': it is damaged, or not Muster's"};
  }
  const std::string text = read_file(file);
  auto fields = parse_fields(unseal(text).value_or(""));
  refuse_newer_format(path_, fields["format"]);
  if (fields["format"] != format_version || fields["node"] == 0 || fields["cluster"] == 0 ||
      fields["shards"] == 0 || fields["shards"] > limits::shards) {
    throw Damage{quoted(file) + " is damaged"};
  }
  return Identity{fields["node"], fields["cluster"], static_cast<ShardId>(fields["shards"]),
                  fields["recovered"] != 0};
}

bool DataFolder::has_identity() const noexcept {
  std::error_code unknown;
  return fs::exists(path_ / identity_file, unknown);
}

void DataFolder::initialise(const Identity& identity,
                            const std::vector<LogWrite>& first_writes) const {
  initialise(identity, [&](Storage& storage) { storage.logs().write(first_writes); });
}

void DataFolder::initialise(const Identity& identity,
                            const std::function<void(Storage&)>& fill) const {
  if (this->identity()) throw std::runtime_error{quoted(path_) + " already holds a node's data"};
  write_file_durably(path_ / draft_file, identity_text(identity));
  fs::remove_all(path_ / "log");
  fs::remove_all(path_ / "state");
  fill(*open_rocks(path_, identity.node, Opening::create));
  rename_durably(path_ / draft_file, path_ / identity_file);
  sync_name_of(path_);
}

std::unique_ptr<Storage> DataFolder::open() const {
  // Opening for writing deletes the files that a damaged manifest has forgotten. So it must first
  // be known that the logs can make up for those.
  const Identity known = identity().value_or(Identity{});
  auto storage = open_read_only();
  for (ShardId shard = 0; shard < known.shards; ++shard)
    check_shard(*this, *storage, shard, known.shards);
  storage.reset();
  return open_rocks(path_, known.node, Opening::existing);
}

std::unique_ptr<Storage> DataFolder::open_read_only() const {
  return open_rocks(path_, identity().value_or(Identity{}).node, Opening::read_only);
}

bool DataFolder::may_lack_its_end() const { return SyncMark::is_waived(path_ / "log"); }

bool DataFolder::suspect() const noexcept try {
  write_file_durably(path_ / suspect_file, "");
  return true;
} catch (const StorageFault&) {
  return false;
}

void DataFolder::clear_suspicion() const { fs::remove(path_ / suspect_file); }

bool DataFolder::is_suspect(const fs::path& path) {
  std::error_code unknown;
  return fs::exists(path / suspect_file, unknown);
}

fs::path DataFolder::place_for_damaged_files() const {
  for (int number = 1; number <= max_repairs; ++number) {
    if (fs::path aside = path_ / ("damaged-" + std::to_string(number)); !fs::exists(aside))
      return aside;
  }
  throw std::runtime_error{"it has been repaired " + std::to_string(max_repairs) +
                           " times. Replace the disk, or delete the 'damaged-' folders"};
}

void DataFolder::start_afresh(const Identity& identity, const Roster& roster,
                              const fs::path& aside) const {
  if (!has_identity()) write_file_durably(path_ / identity_file, "");
  fs::create_directory(aside);
  for (const fs::path& file : {path_ / identity_file, roster_file()}) {
    if (fs::exists(file)) write_file_durably(aside / file.filename(), legible_part_of(file));
  }
  for (const char* database : {"log", "state"}) {
    if (fs::exists(path_ / database)) rename_durably(path_ / database, aside / database);
  }
  write_roster(roster_file(), roster);
  write_file_durably(path_ / draft_file, identity_text(identity));
  rename_durably(path_ / draft_file, path_ / identity_file);
  open_rocks(path_, identity.node, Opening::create);
  sync_folder(path_);
  clear_suspicion();
}

bool is_vacant(const std::filesystem::path& folder, std::error_code& error) {
  const auto is_nobodys = [](const std::filesystem::directory_entry& entry) {
    const std::filesystem::path name = entry.path().filename();
    // A start that failed leaves the lock, and one that waited for its peers a candidate's id. The
    // others are those of ext4, NetApp and ZFS.
    return name == FolderLock::file_name || name == "candidate" || name == "lost+found" ||
           name == ".snapshot" || name == ".zfs";
  };
  return std::ranges::all_of(std::filesystem::directory_iterator{folder, error}, is_nobodys) &&
         !error;
}

}  // namespace muster::runtime
