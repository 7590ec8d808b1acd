#include "api/tasks/write_buffer.hpp"

#include "runtime/model/limits.hpp"

namespace muster::detail {
namespace {

constexpr std::size_t buffer_bytes = 4 << 20;

std::size_t size_of(const runtime::Exchange::Write& write) {
  return write.stream.size() + write.item.size();
}

}  // namespace

void WriteBuffer::note_answer(std::uint64_t order) {
  if (order > position_.after) position_ = {.after = order};
}

void WriteBuffer::add(runtime::Exchange::Write write, bool positioned) {
  if (positioned) {
    positioned_ = true;
    if (position_.after < written_) return;
    write.position = position_;
    ++position_.index;
  }
  bytes_ += size_of(write);
  writes_.push_back(std::move(write));
}

std::vector<runtime::Exchange::Write> WriteBuffer::next_batch() const {
  std::vector<runtime::Exchange::Write> batch;
  std::size_t bytes = 0;
  for (const runtime::Exchange::Write& write : writes_) {
    if (bytes >= buffer_bytes || batch.size() == runtime::limits::exchange_items) break;
    bytes += size_of(batch.emplace_back(write));
  }
  return batch;
}

void WriteBuffer::drop(std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) bytes_ -= size_of(writes_[i]);
  writes_.erase(writes_.begin(), writes_.begin() + count);
}

bool WriteBuffer::is_full() const {
  return bytes_ >= buffer_bytes || writes_.size() >= runtime::limits::exchange_items;
}

}  // namespace muster::detail
