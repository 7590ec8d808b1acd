#include "actors/pool/attempt.hpp"

#include <system_error>
#include <thread>
#include <utility>

#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"

namespace muster::actors {
namespace {

/// A token's callbacks are the handler's code, which must not run on a thread that heartbeats
/// need. The token is set before they start, and that is all that this waits for.
void request_stop_elsewhere(std::stop_source& source) {
  try {
    std::thread{[source]() mutable { source.request_stop(); }}.detach();
  } catch (const std::system_error&) {
    source.request_stop();
  }
  while (!source.stop_requested()) std::this_thread::yield();
}

}  // namespace

Attempt::Attempt(runtime::Grant grant, std::shared_ptr<const Clock> clock,
                 std::function<void()> on_progress)
    : grant_(std::move(grant)),
      clock_(std::move(clock)),
      on_progress_(std::move(on_progress)),
      last_progress_(clock_->now()) {}

std::optional<StopReason> Attempt::stop_reason() const {
  const std::lock_guard lock{mutex_};
  return stop_reason_;
}

void Attempt::progress(std::string_view text) {
  std::unique_lock lock{mutex_};
  const bool announced = progress_.has_value();
  progress_ = runtime::clip(text, runtime::limits::progress_bytes);
  last_progress_ = clock_->now();
  lock.unlock();
  if (!announced && on_progress_) on_progress_();
}

void Attempt::keep_alive() {
  const std::lock_guard lock{mutex_};
  last_progress_ = clock_->now();
}

void Attempt::begin_suspending() {
  const std::lock_guard lock{mutex_};
  suspending_ = true;
}

void Attempt::cancel_suspending() {
  std::unique_lock lock{mutex_};
  suspending_ = false;
  detached_ = false;
  const bool stale = std::exchange(found_stale_, false);
  lock.unlock();
  if (stale) stop(StopReason::stale);
}

bool Attempt::detach() {
  const std::lock_guard lock{mutex_};
  detached_ = !stop_reason_;
  return detached_;
}

bool Attempt::vacate_slot() {
  vacated_ = on_vacate_ && on_vacate_();
  return vacated_;
}

bool Attempt::share_stop_token(const Attempt& earlier) {
  const std::lock_guard lock{mutex_};
  if (stop_reason_) return false;
  stop_ = earlier.stop_;
  return true;
}

void Attempt::set_stop_token() { stop_.request_stop(); }

bool Attempt::begin(std::function<void()> on_stop, std::function<bool()> on_vacate) {
  const std::lock_guard lock{mutex_};
  if (stop_reason_) return false;
  begun_ = true;
  on_stop_ = std::move(on_stop);
  on_vacate_ = std::move(on_vacate);
  return true;
}

bool Attempt::has_begun() const {
  const std::lock_guard lock{mutex_};
  return begun_;
}

void Attempt::stop(StopReason reason) {
  std::unique_lock lock{mutex_};
  if (stop_reason_ || detached_) return;
  if (suspending_ && reason == StopReason::stale) {
    found_stale_ = true;
    return;
  }
  stop_reason_ = reason;
  const auto on_stop = std::exchange(on_stop_, nullptr);
  lock.unlock();
  request_stop_elsewhere(stop_);
  if (on_stop) on_stop();
}

void Attempt::keep_share(std::shared_ptr<const void> share) {
  const std::lock_guard lock{mutex_};
  share_ = std::move(share);
}

void Attempt::release_share() { keep_share(nullptr); }

bool Attempt::has_progress() const {
  const std::lock_guard lock{mutex_};
  return progress_.has_value();
}

std::optional<std::string> Attempt::take_progress() {
  const std::lock_guard lock{mutex_};
  return std::exchange(progress_, std::nullopt);
}

runtime::Instant Attempt::last_progress() const {
  const std::lock_guard lock{mutex_};
  return last_progress_;
}

}  // namespace muster::actors
