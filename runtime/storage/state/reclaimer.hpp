#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <string>
#include <thread>

namespace rocksdb {
class DB;
}

namespace muster::runtime {

/// Gives back the space of what has been erased. Left to itself, RocksDB does that only when later
/// writes happen to start a compaction, which on a full disk they never do.
///
/// A pass rewrites all tables, though not the large values beside them. So one is made only once
/// the erased bytes amount to half of the tables. It runs on a thread of its own, which then
/// rests ten times as long as it has worked, up to some seconds, unless the disk is nearly full.
class Reclaimer {
 public:
  explicit Reclaimer(rocksdb::DB& db) : db_(db) {}
  Reclaimer(const Reclaimer&) = delete;
  ~Reclaimer();

  /// For the one thread that writes: each key that a batch erases, and then that it is written.
  void will_erase(const std::string& key);
  void written();
  /// Asks for a pass, whatever has been erased.
  void request();

 private:
  static constexpr std::uint64_t least_worth = 1 << 20;

  void run();
  void pass();
  bool compact(double share_of_blob_files);

  rocksdb::DB& db_;
  std::uint64_t erased_bytes_ = 0;
  std::atomic<std::uint64_t> worth_a_pass_ = least_worth;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> requested_ = false;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace muster::runtime
