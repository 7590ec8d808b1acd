#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "actors/pool/stragglers.hpp"
#include "actors/pool/worker.hpp"

namespace muster::actors {

/// The thread on which one life of a worker is made, runs its jobs and is destroyed.
///
/// It is not an actor, because an actor cannot be killed in the middle of a message and the actor
/// system cannot end before its actors. Nothing joins this thread, so it can be left behind.
///
/// A handler that waits in memory takes the thread with it, and a new one goes on in its place.
class HandlerThread : public std::enable_shared_from_this<HandlerThread> {
 public:
  using Ending = WorkerEnding;

  /// Called on any thread, and for as long as this one lives.
  struct Observer {
    std::function<void(std::optional<std::uint64_t> keeper)> ready;
    std::function<void(std::shared_ptr<Attempt>, Outcome, std::optional<StopReason>, bool last)>
        returned;
    /// The thread should now end, or move past this value of `attempts_done`, without delay.
    std::function<void(std::uint64_t attempts_done)> hurried;
    /// The worker is destroyed, or could not be made.
    std::function<void(Ending)> ended;
  };

  HandlerThread(Observer observer, std::shared_ptr<Stragglers> stragglers);

  /// Throws `std::system_error` if there is no thread to be had.
  void start(std::shared_ptr<const WorkerFactory> make_worker);
  /// Gives it its next attempt, which it never begins if it is retired first.
  void give(std::shared_ptr<Attempt> attempt);
  /// It ends once the attempt that it runs has, and tells that attempt to drain.
  void retire();
  /// Retires it, and counts it as a straggler until it ends.
  void leave_behind(Stragglers::Deadline wait_until);

  /// The attempt that it runs, if any.
  [[nodiscard]] std::shared_ptr<Attempt> current() const;
  /// How many attempts it has come out of, fit for another.
  [[nodiscard]] std::uint64_t attempts_done() const;

 private:
  void run(std::shared_ptr<const WorkerFactory> make_worker);
  /// Runs attempts until there is an `ending`, or a handler has taken this thread.
  void serve(std::shared_ptr<Worker> worker, std::optional<Ending> ending);
  /// Starts the thread that takes over from this one. False if there is none to be had.
  bool replace_thread(const std::shared_ptr<Worker>& worker);
  /// Tells the observer how the current attempt has ended. Returns why no other may follow, if so.
  std::optional<Ending> report(Worker& worker, const std::shared_ptr<Attempt>& attempt,
                               Outcome outcome);
  void end(Ending ending);
  /// Null, with the `ending` set, if no other may follow.
  std::shared_ptr<Attempt> await_attempt(std::optional<Ending>& ending);

  const Observer observer_;
  const std::shared_ptr<Stragglers> stragglers_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::shared_ptr<Attempt> next_;
  std::shared_ptr<Attempt> current_;
  std::uint64_t attempts_done_ = 0;
  std::optional<Ending> lost_;  ///< The worker has said that it has ended.
  bool running_ = false;
  bool retired_ = false;
  std::optional<Stragglers::Deadline> straggling_until_;
};

}  // namespace muster::actors
