#include "runtime/storage/state/state_writer.hpp"

#include <algorithm>

namespace muster::runtime {
namespace {

constexpr std::size_t most_waiting_bytes = 24 << 20;
constexpr std::size_t little_waiting_bytes = 1 << 20;
/// Each commit that waits makes reads dearer, so a run of tiny ones is bounded too.
constexpr std::size_t least_write_bytes = 128 << 10;

}  // namespace

StateWriter::~StateWriter() {
  {
    const std::lock_guard lock{mutex_};
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void StateWriter::add(ShardId shard, std::size_t bytes, std::function<void()> write) {
  bytes = std::max(bytes, least_write_bytes);
  bytes_ += bytes;
  bytes_by_shard_.at(shard) += bytes;
  {
    const std::lock_guard lock{mutex_};
    waiting_.push_back({shard, bytes, std::move(write)});
  }
  changed_.notify_all();
}

bool StateWriter::is_behind(ShardId shard) const {
  rethrow_failure();
  return bytes_ >= most_waiting_bytes && bytes_by_shard_.at(shard) >= little_waiting_bytes;
}

void StateWriter::finish() {
  std::unique_lock lock{mutex_};
  const std::uint64_t all = written_ + waiting_.size();
  changed_.wait(lock, [&] { return written_ >= all || failed_; });
  rethrow_failure();
}

void StateWriter::rethrow_failure() const {
  if (failed_) std::rethrow_exception(failure_);
}

void StateWriter::run() {
  std::unique_lock lock{mutex_};
  while (!failed_) {
    changed_.wait(lock, [this] { return stopping_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    Write& write = waiting_.front();
    lock.unlock();
    try {
      write.run();
      write.run = nullptr;
      bytes_ -= write.bytes;
      bytes_by_shard_.at(write.shard) -= write.bytes;
      lock.lock();
      waiting_.pop_front();
      ++written_;
    } catch (const std::exception&) {
      lock.lock();
      failure_ = std::current_exception();
      failed_ = true;
    }
    changed_.notify_all();
  }
}

}  // namespace muster::runtime
