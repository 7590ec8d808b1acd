#include "runtime/storage/recovery/backup_folder.hpp"

#include <fcntl.h>
#include <rocksdb/env.h>
#include <unistd.h>

#include <fstream>

#include "runtime/model/encoding.hpp"
#include "runtime/model/limits.hpp"
#include "runtime/model/storage_fault.hpp"
#include "runtime/storage/checksum.hpp"
#include "runtime/storage/folder/data_folder.hpp"
#include "runtime/storage/folder/durable_file.hpp"
#include "runtime/storage/folder/fields.hpp"
#include "runtime/storage/folder/quoted.hpp"
#include "runtime/storage/format.hpp"
#include "runtime/storage/state/rocks.hpp"

namespace muster::runtime {
namespace {

namespace fs = std::filesystem;

constexpr const char* manifest_file = "manifest";
/// Claims the folder for one writer, and then becomes the manifest.
constexpr const char* unfinished_file = "unfinished";
constexpr std::size_t length_bytes = 8;
/// Far above any piece. A damaged length must not take all memory.
constexpr std::uint64_t max_piece_bytes = 256 << 20;

std::string shard_file(std::size_t shard) { return "shard-" + std::to_string(shard); }

std::string manifest_text(const BackupManifest& manifest) {
  std::string text = field_line("format", manifest.format) +
                     field_line("taken", manifest.taken.time_since_epoch().count()) +
                     field_line("jobs", manifest.jobs) +
                     field_line("shards", manifest.shards.size());
  for (std::size_t shard = 0; shard < manifest.shards.size(); ++shard) {
    text += field_line(shard_file(shard) + ".bytes", manifest.shards[shard].bytes);
    text += field_line(shard_file(shard) + ".crc32c", manifest.shards[shard].checksum);
  }
  return seal(std::move(text));
}

BackupManifest read_manifest(const fs::path& file) {
  const std::string sealed = read_file(file);
  auto fields = parse_fields(unseal(sealed).value_or(""));
  refuse_newer_format(file.parent_path(), fields["format"]);
  if (fields["format"] != format_version || fields["shards"] == 0 ||
      fields["shards"] > limits::shards)
    throw Damage{quoted(file) + " is damaged"};
  BackupManifest manifest{fields["format"], WallTime{Micros{fields["taken"]}}, fields["jobs"]};
  for (std::size_t shard = 0; shard < fields["shards"]; ++shard) {
    manifest.shards.push_back({fields[shard_file(shard) + ".bytes"],
                               static_cast<std::uint32_t>(fields[shard_file(shard) + ".crc32c"])});
  }
  return manifest;
}

}  // namespace

std::uint64_t BackupManifest::bytes() const {
  std::uint64_t sum = 0;
  for (const File& file : shards) sum += file.bytes;
  return sum;
}

BackupWriter::BackupWriter(fs::path path) : path_(std::move(path)) {
  const auto refusal = [this](const std::string& why) {
    return std::runtime_error{"cannot back up into " + quoted(path_) + ": " + why};
  };
  std::error_code error;
  made_folder_ = fs::create_directories(path_, error);
  if (made_folder_)
    fs::permissions(path_, fs::perms::owner_all, error);  // It has every job's body.
  const bool empty = !error && is_vacant(path_, error);
  if (error) throw refusal(error.message());
  if (!empty) throw refusal("it is not empty. Each backup needs a folder of its own");
  const fs::path claim = path_ / unfinished_file;
  const int file = ::open(claim.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
  if (file < 0) throw refusal(std::generic_category().message(errno));
  ::close(file);
  written_.push_back(claim);
}

BackupWriter::~BackupWriter() {
  if (finished_) return;
  std::error_code ignored;  // What is left has no manifest.
  for (const fs::path& file : written_) fs::remove(file, ignored);
  if (made_folder_) fs::remove(path_, ignored);
}

BackupManifest::File BackupWriter::write(ShardId shard, const std::function<std::string()>& next) {
  std::unique_ptr<rocksdb::WritableFile> file;
  const fs::path& path = written_.emplace_back(path_ / shard_file(shard));
  require(rocksdb::Env::Default()->NewWritableFile(path, &file, {}), "write the backup");
  std::error_code ignored;  // Not every file system has modes.
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write, ignored);
  Checksum checksum;
  std::uint64_t size = 0;
  for (std::string piece = next(); !piece.empty(); piece = next()) {
    std::string frame;
    append_key(frame, piece.size());
    frame += piece;
    require(file->Append(frame), "write the backup");
    checksum.add(frame);
    size += frame.size();
  }
  require(file->Sync(), "sync the backup");
  require(file->Close(), "write the backup");
  return {size, checksum.finish()};
}

void BackupWriter::finish(const BackupManifest& manifest) {
  write_file_durably(path_ / unfinished_file, manifest_text(manifest));
  rename_durably(path_ / unfinished_file, path_ / manifest_file);
  finished_ = true;
  sync_name_of(path_);
}

bool BackupReader::recognises(const fs::path& path) {
  return fs::exists(path / manifest_file) || fs::exists(path / unfinished_file) ||
         fs::exists(path / shard_file(0));
}

BackupReader::BackupReader(fs::path path) : path_(std::move(path)) {
  if (!fs::is_directory(path_)) throw std::runtime_error{"there is no folder " + quoted(path_)};
  if (!recognises(path_)) throw std::runtime_error{quoted(path_) + " is not a backup"};
  if (!fs::exists(path_ / manifest_file)) {
    throw Damage{quoted(path_) +
                 " has no 'manifest': the backup did not finish, or was not copied whole"};
  }
  manifest_ = read_manifest(path_ / manifest_file);
}

void BackupReader::verify(const OnRead& on_read) const {
  for (std::size_t shard = 0; shard < manifest_.shards.size(); ++shard) {
    read(
        static_cast<ShardId>(shard), [](const std::vector<KeyValue>&) {}, on_read);
  }
}

void BackupReader::read(ShardId shard,
                        const std::function<void(const std::vector<KeyValue>&)>& take,
                        const OnRead& on_read) const {
  const fs::path path = path_ / shard_file(shard);
  const BackupManifest::File& expected = manifest_.shards.at(shard);
  const auto damage = [&](const std::string& what) {
    return Damage{quoted(path) + " is damaged: " + what};
  };
  if (!fs::exists(path)) throw Damage{quoted(path) + " is missing"};
  if (const std::uint64_t size = fs::file_size(path); size != expected.bytes) {
    throw damage("it has " + std::to_string(size) + " bytes, and should have " +
                 std::to_string(expected.bytes));
  }
  std::ifstream file{path, std::ios::binary};
  Checksum checksum;
  std::uint64_t left = expected.bytes;
  const auto next = [&](std::uint64_t size) {
    if (size > std::min(left, max_piece_bytes)) throw damage("a piece has a wrong length");
    std::string bytes(size, '\0');
    if (!file.read(bytes.data(), static_cast<std::streamsize>(size)))
      throw StorageFault{"cannot read " + quoted(path) + ": " +
                         std::generic_category().message(errno)};
    checksum.add(bytes);
    left -= size;
    on_read(size);
    return bytes;
  };
  while (left > 0) {
    const auto pairs = decode<std::vector<KeyValue>>(next(key_number(next(length_bytes), 0)));
    if (!pairs) throw damage("a piece cannot be decoded");
    take(*pairs);
  }
  if (checksum.finish() != expected.checksum) throw damage("its checksum is wrong");
}

}  // namespace muster::runtime
