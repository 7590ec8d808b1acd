#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <vector>

namespace caf {
class scheduled_actor;
}

namespace muster::actors {

/// The threads of the actors that every command passes through: router, replica, storage and back.
///
/// Waking a thread costs more than any of those steps. So an actor that sends its message and has
/// nothing more to do passes its thread on to the receiver, and a command goes all the way round on
/// one. An actor with more to do keeps its thread, and the receiver gets another.
///
/// With a thread for each actor none ever waits for one, so they may block.
class Relay {
 public:
  explicit Relay(std::size_t threads);
  /// Its actors must have exited.
  ~Relay();
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;

  /// Runs an actor until its mailbox is empty, and then drops one reference to it.
  void run(caf::scheduled_actor& actor);
  /// For a handler that has sent a message and has slow work ahead: the receiver starts now.
  void keep_thread();

 private:
  class Runner;

  void run_on_another_thread(caf::scheduled_actor& actor);

  std::mutex mutex_;
  std::deque<caf::scheduled_actor*> runnable_;
  std::vector<Runner*> resting_;  ///< The last to rest is woken first: its caches are the warmest.
  std::vector<std::unique_ptr<Runner>> runners_;
};

}  // namespace muster::actors
