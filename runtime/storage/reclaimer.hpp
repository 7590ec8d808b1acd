#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <string>
#include <thread>

namespace rocksdb {
class DB;
}

namespace muster::runtime {

/// Compacts ranges whose keys have been erased. Left to itself, RocksDB frees their space only when
/// later writes happen to pass through them.
///
/// It works on a thread of its own, which starts with the first range, and rests ten times as long
/// as it has worked.
class Reclaimer {
 public:
  explicit Reclaimer(rocksdb::DB& db) : db_(db) {}
  Reclaimer(const Reclaimer&) = delete;
  ~Reclaimer();

  /// From `first` to `last`, with both. It replaces a waiting range that has the same `first`.
  void add(std::string first, std::string last);

 private:
  void run();

  rocksdb::DB& db_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::string, std::string> ranges_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace muster::runtime
