#include "runtime/storage/log/appender.hpp"

#include <algorithm>
#include <new>
#include <utility>

namespace muster::runtime {
namespace {

/// Syncing a file that has grown takes twice as long, since its size is written too. So a small
/// write makes it grow by this much, with zeros.
constexpr std::size_t growth_step = 256 << 10;
/// The zeros are written for nothing, which costs larger writes more than it saves them.
constexpr std::size_t small_write_bytes = 64 << 10;

constexpr std::size_t round_up(std::size_t size, std::size_t step) {
  return (size + step - 1) / step * step;
}

}  // namespace

void Appender::open(const std::filesystem::path& path, std::size_t capacity,
                    std::string_view kept) {
  capacity = round_up(capacity, File::block_bytes);
  if (std::exchange(capacity_, capacity) != capacity) {
    image_.reset(static_cast<char*>(std::aligned_alloc(File::block_bytes, capacity)));
    if (!image_) throw std::bad_alloc{};
  }
  file_size_ = file_.emplace(path, File::Mode::direct).size();
  size_ = synced_ = kept.copy(image_.get(), kept.size());
}

void Appender::add(std::string_view bytes) {
  size_ += bytes.copy(image_.get() + size_, bytes.size());
}

void Appender::sync() {
  const std::size_t begin = synced_ - synced_ % File::block_bytes;
  std::size_t end = round_up(size_, File::block_bytes);
  if (end > file_size_ && end - begin <= small_write_bytes)
    end = std::min(round_up(end, growth_step), capacity_);
  std::fill(image_.get() + size_, image_.get() + end, '\0');
  file().write(begin, bytes(begin, end - begin));
  file().sync();
  synced_ = size_;
  file_size_ = std::max(file_size_, end);
}

}  // namespace muster::runtime
