#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>

#include "actors/broker.hpp"
#include "runtime/model/cluster/worker.hpp"

namespace muster::actors {

/// Keeps one worker in the cluster's list, and hears when it is to drain. Thread-safe.
///
/// It has a thread of its own, which no handler can hold up. Its period is in real time, so a
/// test's clock may jump as it likes.
class Presence {
 public:
  /// Blocks until the reply has come, or the token says to give up.
  using Send = std::function<runtime::Reply(const runtime::CheckIn&, const std::stop_token&)>;

  struct Settings {
    runtime::WorkerReport worker;  ///< Its host and pid are filled in.
    std::function<std::uint32_t()> count_running;
    Send send;
    // Each is called at most once, on the presence's thread, and must not block.
    /// With this, a drain waits for the running jobs however long they take.
    std::function<void()> stop_fetching;
    /// Stops the worker. It is not called after `drain`.
    std::function<void()> on_drain;
  };

  explicit Presence(Settings settings);
  /// Leaves, and waits for the cluster to hear of that until a second after the first `leave`.
  ~Presence();

  /// The worker has begun to stop.
  void drain();
  /// It has stopped. Does not block.
  void leave();

 private:
  using RealClock = std::chrono::steady_clock;

  void keep_checking_in(const std::stop_token& give_up);
  /// Until the next check-in is due, or there is something new to say.
  void rest(std::unique_lock<std::mutex>& lock, RealClock::time_point until);
  /// Nothing if it has failed.
  std::optional<runtime::WorkerOrders> check_in(const std::stop_token& give_up);

  const Settings settings_;

  // Only its thread uses these.
  runtime::CheckIn request_;
  std::uint64_t refusals_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool draining_ = false;
  bool owes_stop_ = false;  ///< It has been asked to drain, and has not begun to stop.
  std::optional<RealClock::time_point> leave_by_;
  bool has_left_ = false;

  std::jthread thread_;  ///< Last, so that it is joined first.
};

/// For a node's own broker.
Presence::Send send_through(std::shared_ptr<Broker> broker);

}  // namespace muster::actors
