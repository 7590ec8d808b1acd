#include "runtime/storage/state/blob_writes.hpp"

#include <fcntl.h>
#include <rocksdb/env.h>
#include <rocksdb/file_system.h>
#include <rocksdb/listener.h>
#include <rocksdb/options.h>
#include <sys/stat.h>

#include <atomic>

namespace muster::runtime {
namespace {

constexpr std::uint64_t large_value_bytes = 16 << 10;

/// The kernel must vouch for it, since RocksDB cannot go on after a write that is refused.
bool takes_direct_writes(const std::string& path) {
  constexpr std::uint32_t page_bytes = 4096;
  struct statx file {};
  return statx(AT_FDCWD, path.c_str(), 0, STATX_DIOALIGN, &file) == 0 &&
         file.stx_dio_offset_align > 0 && file.stx_dio_offset_align <= page_bytes;
}

/// It expects each blob file to be like the one before.
class BlobFiles final : public rocksdb::FileSystemWrapper {
 public:
  BlobFiles() : FileSystemWrapper(rocksdb::FileSystem::Default()) {}

  [[nodiscard]] const char* Name() const override { return "MusterBlobFiles"; }

  rocksdb::IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& usual,
                                    std::unique_ptr<rocksdb::FSWritableFile>* file,
                                    rocksdb::IODebugContext* debug) override {
    rocksdb::FileOptions options = usual;
    options.use_direct_writes = direct_ && path.ends_with(".blob");
    return target()->NewWritableFile(path, options, file, debug);
  }

  void note(const rocksdb::BlobFileCreationInfo& made) {
    direct_ = made.total_blob_bytes > made.total_blob_count * large_value_bytes &&
              takes_direct_writes(made.file_path);
  }

 private:
  std::atomic<bool> direct_ = false;
};

class BlobListener final : public rocksdb::EventListener {
 public:
  explicit BlobListener(std::shared_ptr<BlobFiles> files) : files_(std::move(files)) {}

  void OnBlobFileCreated(const rocksdb::BlobFileCreationInfo& made) override { files_->note(made); }

 private:
  std::shared_ptr<BlobFiles> files_;
};

}  // namespace

std::unique_ptr<rocksdb::Env> write_large_blobs_directly(rocksdb::Options& options) {
  const auto files = std::make_shared<BlobFiles>();
  options.listeners.push_back(std::make_shared<BlobListener>(files));
  std::unique_ptr<rocksdb::Env> env = rocksdb::NewCompositeEnv(files);
  options.env = env.get();
  return env;
}

}  // namespace muster::runtime
