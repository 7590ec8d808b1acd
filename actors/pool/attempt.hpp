#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "actors/clock.hpp"
#include "runtime/model/reply.hpp"

namespace muster::actors {

/// Why a handler is asked to stop. The reason, not the handler's outcome, then decides the job.
enum class StopReason : std::uint8_t {
  shutdown,      ///< The grace period is over. The job is handed back.
  out_of_touch,  ///< The lease could not be renewed in time. The job is handed back.
  stale,         ///< The job is no longer this worker's.
  max_run,       ///< The attempt fails.
  stalled,       ///< The attempt fails.
  restarted,     ///< The worker or its lease was killed, and the job has been seen to.
  cancelled,     ///< The job is cancelled already, and will not run again.
};

/// One run of one job, shared by its handler and its lease. Thread-safe.
class Attempt : public std::enable_shared_from_this<Attempt> {
 public:
  /// `on_progress` runs on the handler's thread whenever there is new progress to take.
  explicit Attempt(runtime::Grant grant,
                   std::shared_ptr<const Clock> clock = std::make_shared<Clock>(),
                   std::function<void()> on_progress = {});

  // For the handler.

  [[nodiscard]] const runtime::Grant& grant() const { return grant_; }
  /// Its callbacks run on a thread of their own.
  [[nodiscard]] std::stop_token stop_token() const { return stop_.get_token(); }
  /// Set before the token is.
  [[nodiscard]] std::optional<StopReason> stop_reason() const;
  /// Says how far the job has come, and restarts the stall timeout. Cheap enough for a tight loop.
  void progress(std::string_view text);
  /// Restarts the stall timeout, and shows nothing.
  void keep_alive();
  /// Its worker has been asked to stop. A task should then start no further step, and be handed
  /// back. Never for a job that runs at most once, which that would kill.
  [[nodiscard]] bool is_draining() const { return draining_ && !at_most_once_; }

  // For a handler that stays in memory while its task waits, and so outlives the attempt.

  /// The lease is about to be ended on purpose, so a heartbeat that finds it stale stops nothing.
  void begin_suspending();
  /// The handler will not stay after all. A stop that was put off now takes effect.
  void cancel_suspending();
  /// The lease has ended, and nothing stops the attempt from now on. False if it is stopped
  /// already.
  [[nodiscard]] bool detach();
  /// Leaves the slot's thread to the handler. The slot reports `Suspended` and goes on with a new
  /// thread, so its worker must bear being run on both. False if there is no thread to be had.
  [[nodiscard]] bool vacate_slot();
  /// Makes a stop of this attempt set the token of an `earlier` one, which the handler may still
  /// hold. Call it before `stop_token`. False if this one is stopped already.
  [[nodiscard]] bool share_stop_token(const Attempt& earlier);
  /// Sets the token of a handler whose attempt is detached. Its callbacks run on this thread.
  void set_stop_token();

  // For the slot.

  /// Claims the attempt for a handler. False if it was stopped first, and must not be run.
  /// `on_stop` runs on the thread that later stops it. `on_vacate` does the work of `vacate_slot`.
  [[nodiscard]] bool begin(std::function<void()> on_stop, std::function<bool()> on_vacate = {});
  [[nodiscard]] bool has_vacated_slot() const { return vacated_; }
  void drain() { draining_ = true; }
  /// Below level 3 its grant cannot say so, and its first heartbeat does.
  void mark_at_most_once() { at_most_once_ = true; }
  [[nodiscard]] bool has_begun() const;
  /// The first reason stands.
  void stop(StopReason reason);
  /// Keeps the job's share of the pool's offers, until `release_share`.
  void keep_share(std::shared_ptr<const void> share);
  /// No handler runs it, and none will.
  void release_share();

  [[nodiscard]] bool has_progress() const;
  [[nodiscard]] std::optional<std::string> take_progress();
  /// When progress was last reported, or else when the attempt was made.
  [[nodiscard]] runtime::Instant last_progress() const;

 private:
  const runtime::Grant grant_;
  const std::shared_ptr<const Clock> clock_;
  const std::function<void()> on_progress_;
  std::stop_source stop_;
  std::function<bool()> on_vacate_;
  std::atomic<bool> draining_ = false;
  std::atomic<bool> at_most_once_ = *grant_.at_most_once;
  std::atomic<bool> vacated_ = false;

  mutable std::mutex mutex_;
  bool begun_ = false;
  bool suspending_ = false;
  bool found_stale_ = false;  ///< While it was suspending.
  bool detached_ = false;
  std::shared_ptr<const void> share_;
  std::function<void()> on_stop_;
  std::optional<StopReason> stop_reason_;
  std::optional<std::string> progress_;
  runtime::Instant last_progress_;
};

}  // namespace muster::actors
