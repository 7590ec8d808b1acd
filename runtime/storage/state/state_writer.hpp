#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

#include "runtime/model/id.hpp"
#include "runtime/model/limits.hpp"

namespace muster::runtime {

/// Makes the writes of all shards to RocksDB, in order, on a thread of its own. RocksDB stops a
/// writer for as long as its flushes are behind, and a replica that was stopped would miss its
/// heartbeats. It is asked to wait instead.
///
/// After a write has failed no other is made, and every call but `add` throws that failure.
class StateWriter {
 public:
  StateWriter() = default;
  StateWriter(const StateWriter&) = delete;
  /// Makes the writes that are left.
  ~StateWriter();

  /// `write` holds about that much memory. It is destroyed once it has succeeded, and not before.
  void add(ShardId shard, std::size_t bytes, std::function<void()> write);
  /// Whether the shard should add no more for now. One that has little waiting is never held up
  /// for the others.
  [[nodiscard]] bool is_behind(ShardId shard) const;
  /// Returns once all that has been added so far is written.
  void finish();
  void rethrow_failure() const;

 private:
  struct Write {
    ShardId shard = 0;
    std::size_t bytes = 0;
    std::function<void()> run;
  };

  void run();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Write> waiting_;
  std::uint64_t written_ = 0;
  bool stopping_ = false;
  std::exception_ptr failure_;  ///< Set once, before `failed_`.
  std::atomic<bool> failed_ = false;
  std::atomic<std::size_t> bytes_ = 0;
  std::array<std::atomic<std::size_t>, limits::shards> bytes_by_shard_{};
  std::thread thread_{[this] { run(); }};
};

}  // namespace muster::runtime
