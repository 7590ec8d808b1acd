#include "runtime/storage/data_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <fstream>
#include <map>
#include <sstream>

#include "runtime/model/limits.hpp"
#include "runtime/model/storage_fault.hpp"
#include "runtime/storage/durable_file.hpp"
#include "runtime/storage/quoted.hpp"
#include "runtime/storage/rocks.hpp"

namespace muster::runtime {
namespace {

namespace fs = std::filesystem;

constexpr const char* identity_file = "identity";
/// Exists while the folder is being set up, and then becomes the identity file.
constexpr const char* draft_file = "identity.new";

std::map<std::string, std::uint64_t> read_fields(const fs::path& path) {
  std::map<std::string, std::uint64_t> fields;
  std::istringstream text{read_file(path)};
  for (std::string name, value; text >> name >> value;)
    fields[name] = parse_number(value).value_or(0);
  return fields;
}

}  // namespace

DataFolder::DataFolder(const fs::path& path) : path_(path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (!error) {
    lock_ = ::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock_ >= 0 && ::flock(lock_, LOCK_EX | LOCK_NB) == 0) return;
    error = {errno, std::generic_category()};
    if (lock_ >= 0) ::close(lock_);
  }
  if (error == std::errc::operation_would_block) {
    throw std::runtime_error{"the data folder " + quoted(path) + " is in use by another node"};
  }
  throw std::runtime_error{"cannot use " + quoted(path) + " as a data folder: " + error.message()};
}

DataFolder::~DataFolder() { ::close(lock_); }

std::optional<Identity> DataFolder::identity() const {
  const fs::path file = path_ / identity_file;
  if (!fs::exists(file)) {
    // Taking it for new would found an empty cluster where the operator expects their jobs.
    if (fs::exists(path_ / draft_file) && read_fields(path_ / draft_file)["recovered"] != 0) {
      throw StorageFault{quoted(path_) +
                         " holds a recovery that did not finish: delete it, and recover again"};
    }
    const bool has_data = fs::exists(path_ / "log") || fs::exists(path_ / "state");
    if (!has_data || fs::exists(path_ / draft_file)) return std::nullopt;
    throw StorageFault{quoted(path_) +
                       " has a 'log' or 'state' but no 'identity': it is damaged, or not Muster's"};
  }
  auto fields = read_fields(file);
  if (fields["format"] > format_version) {
    throw StorageFault{quoted(path_) + " has format " + std::to_string(fields["format"]) +
                       ", from a newer Muster; this one reads up to " +
                       std::to_string(format_version)};
  }
  if (fields["format"] == 0 || fields["node"] == 0 || fields["cluster"] == 0 ||
      fields["shards"] == 0 || fields["shards"] > limits::shards) {
    throw StorageFault{quoted(file) + " is damaged"};
  }
  return Identity{fields["node"], fields["cluster"], static_cast<ShardId>(fields["shards"]),
                  fields["recovered"] != 0};
}

void DataFolder::initialise(const Identity& identity,
                            const std::vector<LogWrite>& first_writes) const {
  initialise(identity, [&](Storage& storage) { storage.logs().write(first_writes); });
}

void DataFolder::initialise(const Identity& identity,
                            const std::function<void(Storage&)>& fill) const {
  if (this->identity()) throw std::runtime_error{quoted(path_) + " already holds a node's data"};
  std::ostringstream text;
  text << "format " << format_version << "\nnode " << identity.node << "\ncluster "
       << identity.cluster << "\nshards " << identity.shards << '\n';
  if (identity.recovered) text << "recovered 1\n";
  write_file_durably(path_ / draft_file, text.str());
  fs::remove_all(path_ / "log");
  fs::remove_all(path_ / "state");
  fill(*open_rocks(path_, Opening::create));
  rename_durably(path_ / draft_file, path_ / identity_file);
  sync_folder(fs::canonical(path_).parent_path());
}

std::unique_ptr<Storage> DataFolder::open() const { return open_rocks(path_, Opening::existing); }

std::unique_ptr<Storage> DataFolder::open_read_only() const {
  return open_rocks(path_, Opening::read_only);
}

}  // namespace muster::runtime
