#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "actors/broker.hpp"
#include "runtime/replication/router/router.hpp"

namespace muster::actors {

/// Where calls wait for the router actor, and where that actor keeps its sessions. The node owns
/// it, as an Erlang supervisor owns its child's table: when the actor is killed, its successor
/// carries on with the same calls, and no client notices.
class CallQueue : public Broker {
 public:
  CallQueue(runtime::NodeId self, runtime::ShardId shards, std::uint64_t seed)
      : self_(self),
        shards_(shards),
        seeds_(seed),
        router_(std::make_unique<runtime::Router>(self, shards, seeds_.next())) {}

  using Broker::submit;
  void submit(std::vector<Call> calls) override;
  void stop_waiting(CallId call) override;

  // The rest is for the router actor alone, and for the node once that has stopped.

  /// `wake` is rung, from any thread, when calls have come that `start_calls` has yet to see.
  void connect(std::function<void()> wake);
  void start_calls();
  runtime::Router& router() { return *router_; }
  /// After an exception, which may have left the router in any state and lost some of its answers.
  /// It answers every call that has been started, and replaces the router.
  void recover();
  /// Refuses all calls, present and future.
  void close();

 private:
  struct Open {
    CallId id{};
    decltype(Call::done) done;
    std::vector<runtime::Reply> replies;  ///< Until it has come, each is an error without words.
    std::size_t unanswered = 0;
    runtime::Ticket first_ticket = 0;
  };

  /// Releases the lock, which the actor will want as soon as it wakes.
  void wake_router(std::unique_lock<std::mutex> lock);
  void set_wake(std::function<void()> wake);
  /// Unless it throws first, it leaves `call` without its `done`.
  void start(Call& call);
  void count_answer(Open& open);

  std::mutex mutex_;
  std::vector<Call> submitted_;
  std::vector<CallId> stopped_;
  bool woken_ = false;
  bool closed_ = false;

  std::mutex wake_mutex_;
  std::function<void()> wake_;

  runtime::NodeId self_;
  runtime::ShardId shards_;
  runtime::Random seeds_;
  std::unique_ptr<runtime::Router> router_;
  std::unordered_map<CallId, Open> open_;
  runtime::Ticket next_ticket_ = 1;
};

}  // namespace muster::actors
