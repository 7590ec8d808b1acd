#include "runtime/storage/durable_file.hpp"

#include <rocksdb/env.h>

#include "runtime/storage/rocks.hpp"

namespace muster::runtime {

std::string read_file(const std::filesystem::path& path) {
  std::string bytes;
  require(rocksdb::ReadFileToString(rocksdb::Env::Default(), path, &bytes), "read a file");
  return bytes;
}

void write_file_durably(const std::filesystem::path& path, std::string_view bytes) {
  require(rocksdb::WriteStringToFile(rocksdb::Env::Default(), bytes, path, true), "write a file");
  sync_folder(path.parent_path());
}

void rename_durably(const std::filesystem::path& from, const std::filesystem::path& to) {
  require(rocksdb::Env::Default()->RenameFile(from, to), "rename a file");
  sync_folder(to.parent_path());
}

void create_folder_durably(const std::filesystem::path& path) {
  require(rocksdb::Env::Default()->CreateDirIfMissing(path), "make a folder");
  sync_folder(path.parent_path());
}

void sync_folder(const std::filesystem::path& path) {
  std::unique_ptr<rocksdb::Directory> folder;
  require(rocksdb::Env::Default()->NewDirectory(path, &folder), "open a folder");
  require(folder->Fsync(), "sync a folder");
}

}  // namespace muster::runtime
