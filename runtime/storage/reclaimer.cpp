#include "runtime/storage/reclaimer.hpp"

#include <rocksdb/db.h>

#include <chrono>
#include <utility>

#include "runtime/storage/blob_garbage.hpp"

namespace muster::runtime {

Reclaimer::~Reclaimer() {
  {
    const std::lock_guard lock{mutex_};
    stopping_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void Reclaimer::add(std::string first, std::string last) {
  const std::lock_guard lock{mutex_};
  ranges_.insert_or_assign(std::move(first), std::move(last));
  if (!thread_.joinable()) thread_ = std::thread{[this] { run(); }};
  changed_.notify_one();
}

void Reclaimer::run() {
  using Clock = std::chrono::steady_clock;
  // Retention drops a backlog in many slices, which are better compacted together.
  constexpr std::chrono::seconds gathering{1};
  Clock::duration rest{0};
  std::unique_lock lock{mutex_};
  for (;;) {
    changed_.wait(lock, [this] { return stopping_ || !ranges_.empty(); });
    if (changed_.wait_for(lock, gathering + rest, [this] { return stopping_.load(); })) return;
    const auto ranges = std::exchange(ranges_, {});
    lock.unlock();
    const Clock::time_point began = Clock::now();
    rocksdb::CompactRangeOptions options;
    options.canceled = &stopping_;
    for (const auto& range : ranges) {
      const rocksdb::Slice first{range.first};
      const rocksdb::Slice last{range.second};
      // A fault that matters also fails the shard's next write, which reports it.
      if (!db_.CompactRange(options, &first, &last).ok()) break;
    }
    steer_blob_garbage(db_);
    rest = 10 * (Clock::now() - began);
    lock.lock();
  }
}

}  // namespace muster::runtime
