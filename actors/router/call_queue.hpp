#pragma once

#include <functional>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "actors/broker.hpp"
#include "runtime/replication/router/router.hpp"

namespace muster::actors {

/// A node's broker. Calls wait here until the router actor starts them, and it collects each one's
/// replies. The node owns it, so that a call is answered however often that actor dies.
class CallQueue : public Broker {
 public:
  using Broker::submit;
  void submit(std::vector<Call> calls) override;
  void stop_waiting(CallId call) override;

  // The rest is for the router actor alone, and for the node once that has stopped.

  /// `wake` is called, from any thread, when calls have come that `start_calls` has yet to see.
  void connect(std::function<void()> wake);
  void start_calls(runtime::Router& router);
  /// Answers every call that has been started, after its router has been destroyed.
  void fail_started();
  /// Refuses the calls that have not been started, and all that come later.
  void close();

 private:
  struct Open {
    CallId id{};
    decltype(Call::done) done;
    std::vector<runtime::Reply> replies;  ///< Until it comes, each is an error with no message.
    std::size_t unanswered = 0;
    runtime::Ticket first_ticket = 0;
  };

  /// Releases the lock, which the actor will want as soon as it wakes.
  void wake_router(std::unique_lock<std::mutex> lock);
  void set_wake(std::function<void()> wake);
  /// Unless it throws first, it leaves `call` without its `done`.
  void start(Call& call, runtime::Router& router);
  void count_answer(Open& open);

  std::mutex mutex_;
  std::vector<Call> submitted_;
  std::vector<CallId> stopped_;
  bool woken_ = false;
  bool closed_ = false;

  std::mutex wake_mutex_;
  std::function<void()> wake_;

  std::unordered_map<CallId, Open> open_;
  runtime::Ticket next_ticket_ = 1;
};

}  // namespace muster::actors
