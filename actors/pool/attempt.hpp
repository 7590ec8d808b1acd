#pragma once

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

  // For the slot.

  /// Claims the attempt for a handler. False if it was stopped first, and must not be run.
  /// `on_stop` runs on the thread that later stops it.
  [[nodiscard]] bool begin(std::function<void()> on_stop);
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

  mutable std::mutex mutex_;
  bool begun_ = false;
  std::shared_ptr<const void> share_;
  std::function<void()> on_stop_;
  std::optional<StopReason> stop_reason_;
  std::optional<std::string> progress_;
  runtime::Instant last_progress_;
};

}  // namespace muster::actors
