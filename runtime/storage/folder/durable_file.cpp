#include "runtime/storage/folder/durable_file.hpp"

#include <fcntl.h>
#include <rocksdb/env.h>
#include <unistd.h>

#include "runtime/storage/folder/file_errors.hpp"
#include "runtime/storage/folder/quoted.hpp"
#include "runtime/storage/state/rocks.hpp"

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
  std::error_code ignored;  // Not every file system has modes.
  std::filesystem::permissions(path, std::filesystem::perms::owner_all, ignored);
  sync_folder(path.parent_path());
}

void sync_folder(const std::filesystem::path& path) {
  std::unique_ptr<rocksdb::Directory> folder;
  require(rocksdb::Env::Default()->NewDirectory(path, &folder), "open a folder");
  require(folder->Fsync(), "sync a folder");
}

void sync_name_of(const std::filesystem::path& folder) {
  const std::filesystem::path parent = std::filesystem::canonical(folder).parent_path();
  if (::eaccess(parent.c_str(), R_OK) == 0) return sync_folder(parent);
  // This waits for all that anybody has written to the file system, so it is not the rule.
  const int descriptor = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const int error = descriptor >= 0 && ::syncfs(descriptor) == 0 ? 0 : errno;
  if (descriptor >= 0) ::close(descriptor);
  if (error != 0) {
    throw_file_error(error, false, "cannot sync " + quoted(folder),
                     std::generic_category().message(error));
  }
}

}  // namespace muster::runtime
