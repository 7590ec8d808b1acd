#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "actors/pool/worker.hpp"
#include "api/durable/hosting.hpp"

namespace muster::detail::durable {

/// Some messages of one actor, which its activation handles and its host reports. Thread-safe.
///
/// One of them at a time is *current*: it has the lease, or will once the finishes before it are
/// applied. All that concerns the lease becomes a command, and the host sends those in order. So
/// the activation need not wait for one finish before it handles the next message.
class LeasedRun {
 public:
  using RealClock = std::chrono::steady_clock;

  /// What has happened since the host last looked.
  struct News {
    std::vector<runtime::Command> commands;
    bool is_over = false;  ///< No command will follow these, and no handler runs.
  };

  /// How far it got.
  struct Summary {
    std::size_t granted = 0;
    std::size_t handled = 0;
    RealClock::duration took{};
    std::size_t state_bytes = 0;
  };

  /// `on_news` is called, under the lock, when there is news and there was none.
  LeasedRun(std::shared_ptr<const Hosting> hosting, std::vector<runtime::Grant> grants,
            std::function<void()> on_news);

  [[nodiscard]] const std::string& key() const { return key_; }
  /// Its message has lapsed so often that it may be what kills the process.
  [[nodiscard]] bool is_suspect() const { return is_suspect_; }

  // For the activation.

  /// The attempt at the next message, or null if the run is over.
  [[nodiscard]] std::shared_ptr<actors::Attempt> begin();
  /// That of the first grant.
  [[nodiscard]] runtime::GrantedState take_state() { return std::move(state_); }
  /// Blocks until the shard has confirmed that the attempt has the lease, or it is stopped.
  void await_lease(const actors::Attempt& attempt);
  void end(actors::Outcome outcome, runtime::ActorChange change, std::size_t state_bytes);

  // For the host.

  [[nodiscard]] News take_news();
  [[nodiscard]] Summary summary() const;
  /// Adds a heartbeat for the current message.
  void renew();
  /// A heartbeat of that job was accepted.
  void confirm(const runtime::JobId& job);
  /// Ends it, unless a handler has begun. Returns whether it did.
  bool hand_back_if_waiting();
  /// The handler that is running may finish, and no other begins.
  void drain();
  /// Asks its handler to stop. The reason, and not the handler's outcome, then decides the message.
  void stop(actors::StopReason reason);
  /// Ends a run that is stopped, without waiting for its handler. False if it was over.
  bool abandon();
  [[nodiscard]] bool is_stopped() const;

 private:
  using Lock = std::unique_lock<std::mutex>;

  [[nodiscard]] bool goes_on() const;
  void add_heartbeat();
  /// Gives the current message an outcome that is not its handler's.
  void close();
  void announce();

  const std::shared_ptr<const Hosting> hosting_;
  const std::function<void()> on_news_;
  const std::string key_;
  const bool is_suspect_;
  runtime::GrantedState state_;

  mutable std::mutex mutex_;
  std::condition_variable_any confirmed_changed_;
  std::vector<runtime::Grant> grants_;  ///< Each is moved into its attempt, but keeps its token.
  std::size_t current_ = 0;
  std::shared_ptr<actors::Attempt> attempt_;  ///< While a handler runs.
  std::optional<runtime::JobId> confirmed_;
  std::optional<actors::StopReason> stopped_;
  std::optional<RealClock::time_point> began_;
  std::size_t sent_bytes_ = 0;
  bool draining_ = false;
  bool announced_ = false;
  News news_;
  Summary summary_;
};

}  // namespace muster::detail::durable
