#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "api/process/recycling.hpp"
#include "cli/keep/child_socket.hpp"
#include "cli/keep/rollout.hpp"
#include "muster/supervisors/keeper.hpp"

namespace muster::cli {

/// What the children of one `muster work --keep` share.
struct KeepSettings {
  std::vector<std::string> argv;
  std::string servers;  ///< For MUSTER_SERVER.
  runtime::Millis lease{0};
  runtime::Millis stop_timeout{0};
  /// The worker has been told to stop, and takes no more jobs.
  std::stop_token draining;
  /// Stops every job, as the end of the grace period would.
  std::stop_token hurry;
  detail::Recycling recycling;
  Rollout rollout;
};

/// A long-lived process that works a slot's jobs. A thread of its own serves its socket, also
/// between jobs.
class KeptChild final : public actors::Worker {
 public:
  /// Starts the process. Throws `std::runtime_error` if it cannot.
  explicit KeptChild(std::shared_ptr<KeepSettings> settings);
  /// Tells it to exit, and kills it if it does not.
  ~KeptChild() override;

  /// Until it has asked for a job, or the worker drains. Throws `std::runtime_error` if it has
  /// ended first, or takes too long.
  void await_ready();

  actors::Outcome run(actors::Attempt& attempt) override;
  std::optional<std::string> reason_to_retire() override;
  [[nodiscard]] std::optional<std::uint64_t> keeper() const override;
  void watch(const std::function<void(actors::WorkerEnding)>& on_end) override;

 private:
  using Lock = std::unique_lock<std::mutex>;
  using RealClock = std::chrono::steady_clock;

  void serve();
  /// Sends what a change of the session has made due.
  void flush();
  void report_exit() const;
  void look_for_turn();
  /// Returns whether the child has taken the job.
  [[nodiscard]] bool await_delivery(Lock& lock);
  /// Kills the child if it goes on for too long after it was told to stop.
  void await_outcome(Lock& lock, const actors::Attempt& attempt);
  void kill(Lock& lock, const std::string& why);
  [[nodiscard]] actors::Outcome outcome_of_exit(Lock& lock) const;

  const std::shared_ptr<KeepSettings> settings_;
  const RealClock::time_point born_ = RealClock::now();
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  ChildSession session_;
  ChildSocket socket_{session_};
  supervisors::Descriptor woken_;
  supervisors::Keeper keeper_;

  std::uint64_t generation_ = 0;
  bool is_ready_ = false;
  bool is_outdated_ = false;  ///< It has had its turn in a rollout.
  detail::Recycling::Life life_;
  RealClock::time_point free_since_;
  std::optional<supervisors::ProcessExit> exit_;
  std::string killed_for_;
  std::function<void(actors::WorkerEnding)> on_end_;
  std::jthread server_;  ///< Last, so that it is joined first. It ends with the child.
};

}  // namespace muster::cli
