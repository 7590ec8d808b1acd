#include "runtime/storage/padding.hpp"

#include <rocksdb/env.h>
#include <rocksdb/file_system.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "runtime/storage/sync_mark.hpp"

namespace muster::runtime {
namespace {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

constexpr std::string_view padding_line = "Muster has not written here yet\n";
constexpr std::uint64_t padding_step = 256 << 10;
/// Padding has every byte written twice, which costs larger writes more than it saves them.
constexpr std::uint64_t small_write_bytes = 8 << 10;

class MarkedFile : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  MarkedFile(std::unique_ptr<FSWritableFile> file, const std::filesystem::path& path,
             const char* mark)
      : FSWritableFileOwnerWrapper(std::move(file)), mark_(path.parent_path() / mark, path) {}

  IOStatus Sync(const IOOptions& options, IODebugContext* debug) override {
    const std::uint64_t end = GetFileSize(options, debug);
    IOStatus status = target()->Sync(options, debug);
    if (status.ok()) mark_.note(end);
    return status;
  }

 private:
  SyncMark mark_;
};

class PaddedFile : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  /// Both are the same empty file.
  PaddedFile(std::unique_ptr<FSWritableFile> file, std::unique_ptr<rocksdb::FSRandomRWFile> ahead)
      : FSWritableFileOwnerWrapper(std::move(file)), ahead_(std::move(ahead)) {}

  /// Padding is added between two writes and has a sync of its own, so that a crash never tears
  /// both a write and the padding under it.
  IOStatus Sync(const IOOptions& options, IODebugContext* debug) override {
    if (IOStatus status = target()->Sync(options, debug); !status.ok()) return status;
    const std::uint64_t end = GetFileSize(options, debug);
    usual_write_ = (7 * usual_write_ + end - std::exchange(synced_, end)) / 8;
    if (usual_write_ > small_write_bytes || end + small_write_bytes <= padded_) {
      return IOStatus::OK();
    }
    const std::uint64_t from = std::max(end, padded_);
    padded_ = (from / padding_step + 1) * padding_step;
    const IOStatus status = ahead_->Write(from, padding(from, padded_ - from), options, debug);
    return status.ok() ? target()->Sync(options, debug) : status;
  }

 private:
  std::unique_ptr<rocksdb::FSRandomRWFile> ahead_;
  std::uint64_t synced_ = 0;
  std::uint64_t padded_ = 0;
  std::uint64_t usual_write_ = 0;  ///< A moving average of their sizes.
};

class ReadablePart : public rocksdb::FSSequentialFileOwnerWrapper {
 public:
  ReadablePart(std::unique_ptr<FSSequentialFile> file, std::size_t size)
      : FSSequentialFileOwnerWrapper(std::move(file)), left_(size) {}

  IOStatus Read(std::size_t bytes, const IOOptions& options, rocksdb::Slice* read, char* scratch,
                IODebugContext* debug) override {
    IOStatus status = target()->Read(std::min(bytes, left_), options, read, scratch, debug);
    left_ -= read->size();
    return status;
  }

 private:
  std::size_t left_;
};

class PaddingFileSystem : public rocksdb::FileSystemWrapper {
 public:
  explicit PaddingFileSystem(ReadableSizes existing)
      : FileSystemWrapper(FileSystem::Default()), existing_(std::move(existing)) {}

  [[nodiscard]] const char* Name() const override { return "PaddingFileSystem"; }

  IOStatus NewWritableFile(const std::string& name, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* debug) override {
    IOStatus status = target()->NewWritableFile(name, options, file, debug);
    if (!status.ok()) return status;
    if (std::filesystem::path{name}.filename().string().starts_with("MANIFEST-"))
      *file = std::make_unique<MarkedFile>(std::move(*file), name, SyncMark::of_manifest);
    if (!name.ends_with(".log")) return status;
    std::unique_ptr<rocksdb::FSRandomRWFile> ahead;
    status = target()->NewRandomRWFile(name, options, &ahead, debug);
    if (!status.ok()) return status;
    *file = std::make_unique<MarkedFile>(
        std::make_unique<PaddedFile>(std::move(*file), std::move(ahead)), name, SyncMark::of_log);
    return status;
  }

  IOStatus NewSequentialFile(const std::string& name, const rocksdb::FileOptions& options,
                             std::unique_ptr<rocksdb::FSSequentialFile>* file,
                             IODebugContext* debug) override {
    IOStatus status = target()->NewSequentialFile(name, options, file, debug);
    if (const auto size = existing_.find(name); status.ok() && size != existing_.end()) {
      *file = std::make_unique<ReadablePart>(std::move(*file), size->second);
    }
    return status;
  }

 private:
  ReadableSizes existing_;
};

}  // namespace

std::string padding(std::uint64_t offset, std::size_t bytes) {
  std::string text{padding_line.substr(offset % padding_line.size())};
  text.reserve(bytes + padding_line.size());
  while (text.size() < bytes) text += padding_line;
  text.resize(bytes);
  return text;
}

std::unique_ptr<rocksdb::Env> make_padding_env(ReadableSizes existing) {
  return rocksdb::NewCompositeEnv(std::make_shared<PaddingFileSystem>(std::move(existing)));
}

}  // namespace muster::runtime
