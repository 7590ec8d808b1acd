#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

#include "muster/topic.hpp"

namespace muster::detail {

/// The thread on which a member's handler runs. It shares nothing with the node, so it can be left
/// behind if the handler is stuck. It works through many records for each hand-over.
class RecordThread {
 public:
  using Clock = std::chrono::steady_clock;

  RecordThread(RecordHandler handler, bool takes_stop_token, std::stop_token stop);
  /// Waits for the thread only if it is not `busy`.
  ~RecordThread();
  RecordThread(const RecordThread&) = delete;
  RecordThread& operator=(const RecordThread&) = delete;

  // These four are for when it is not `busy`.
  void load(std::vector<Record<Bytes>> records);
  /// Handles records from `first` on, until they end, one throws, the stop, or the time has come.
  void begin(std::size_t first, Clock::time_point until);
  /// What the record at `done()` threw, if anything.
  [[nodiscard]] std::exception_ptr failure() const { return shared_->failure; }
  [[nodiscard]] const Record<Bytes>& record(std::size_t n) const { return shared_->records.at(n); }

  /// Returns once it is not `busy`, at the deadline, or when `interrupt` is set.
  void wait_until(Clock::time_point deadline, const std::stop_token& interrupt) const;
  [[nodiscard]] bool busy() const;
  /// The index of the first record that has not been handled.
  [[nodiscard]] std::size_t done() const { return shared_->done; }
  /// When the handler was last called.
  [[nodiscard]] Clock::time_point called_at() const { return shared_->called_at; }

 private:
  struct Shared {
    void serve(const std::stop_token& retired);
    void handle_records();

    RecordHandler handler;
    bool takes_stop_token = false;
    std::stop_token stop;

    std::mutex mutex;
    std::condition_variable_any changed;
    bool busy = false;

    std::vector<Record<Bytes>> records;
    Clock::time_point until;
    std::exception_ptr failure;
    std::atomic<std::size_t> done = 0;
    std::atomic<Clock::time_point> called_at{};
  };

  const std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  std::jthread thread_;
};

}  // namespace muster::detail
