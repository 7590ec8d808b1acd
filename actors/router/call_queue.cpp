#include "actors/router/call_queue.hpp"

#include <utility>

namespace muster::actors {
namespace {

using runtime::Reply;

void refuse(const std::vector<Call>& calls) {
  const runtime::Error stopped{runtime::ErrorCode::unavailable, "the node has stopped"};
  for (const Call& call : calls) call.done(std::vector<Reply>(call.operations.size(), stopped));
}

bool may_change(const runtime::Operation& operation) {
  return !std::holds_alternative<runtime::Query>(operation) &&
         !std::holds_alternative<runtime::AwaitJob>(operation) &&
         !std::holds_alternative<runtime::FollowStream>(operation);
}

}  // namespace

void CallQueue::submit(std::vector<Call> calls) {
  std::unique_lock lock{mutex_};
  if (closed_) {
    lock.unlock();
    return refuse(calls);
  }
  std::ranges::move(calls, std::back_inserter(submitted_));
  wake_router(std::move(lock));
}

void CallQueue::stop_waiting(CallId call) {
  std::unique_lock lock{mutex_};
  if (closed_) return;
  stopped_.push_back(call);
  wake_router(std::move(lock));
}

void CallQueue::connect(std::function<void()> wake) {
  set_wake(std::move(wake));
  std::unique_lock lock{mutex_};
  woken_ = false;
  wake_router(std::move(lock));
}

void CallQueue::start_calls(runtime::Router& router) {
  std::unique_lock lock{mutex_};
  std::vector<Call> calls = std::exchange(submitted_, {});
  const std::vector<CallId> stopped = std::exchange(stopped_, {});
  woken_ = false;
  lock.unlock();

  try {
    for (Call& call : calls) start(call, router);
  } catch (...) {
    // Those that it has not come to are for the actor's successor.
    std::erase_if(calls, [](const Call& call) { return !call.done; });
    lock.lock();
    submitted_.insert(submitted_.begin(), std::make_move_iterator(calls.begin()),
                      std::make_move_iterator(calls.end()));
    stopped_.insert(stopped_.end(), stopped.begin(), stopped.end());
    throw;
  }
  for (const CallId id : stopped) {
    const auto open = open_.find(id);
    if (open == open_.end()) continue;
    // The last answer ends the call, so `open` must not be used within the loop.
    const runtime::Ticket first = open->second.first_ticket;
    const runtime::Ticket end = first + open->second.replies.size();
    for (runtime::Ticket ticket = first; ticket < end; ++ticket) router.stop_waiting(ticket);
  }
}

void CallQueue::fail_started() {
  for (auto& [id, open] : std::exchange(open_, {})) {
    for (Reply& reply : open.replies) {
      auto* error = std::get_if<runtime::Error>(&reply);
      if (error != nullptr && error->message.empty())
        error->message = "the node's router has crashed";
    }
    open.done(std::move(open.replies));
  }
}

void CallQueue::close() {
  set_wake(nullptr);
  std::unique_lock lock{mutex_};
  closed_ = true;
  const std::vector<Call> calls = std::exchange(submitted_, {});
  lock.unlock();
  refuse(calls);
}

void CallQueue::wake_router(std::unique_lock<std::mutex> lock) {
  if (std::exchange(woken_, true)) return;
  lock.unlock();
  const std::lock_guard wake_lock{wake_mutex_};
  if (wake_) wake_();
}

void CallQueue::set_wake(std::function<void()> wake) {
  const std::lock_guard lock{wake_mutex_};
  wake_ = std::move(wake);
}

void CallQueue::start(Call& call, runtime::Router& router) {
  std::vector<runtime::Operation>& operations = call.operations;
  std::vector<Reply> replies(operations.size(), runtime::Error{runtime::ErrorCode::unavailable});
  Open& open = open_[call.id];
  // One more than it has operations, so that the call outlives this loop.
  open = {call.id, std::exchange(call.done, nullptr), std::move(replies), operations.size() + 1,
          next_ticket_};
  for (std::size_t i = 0; i < operations.size(); ++i) {
    if (may_change(operations[i]))
      std::get<runtime::Error>(open.replies[i]).code = runtime::ErrorCode::unknown;
    router.start(next_ticket_++, std::move(operations[i]), [this, &open, i](Reply&& reply) {
      open.replies[i] = std::move(reply);
      count_answer(open);
    });
  }
  count_answer(open);
}

void CallQueue::count_answer(Open& open) {
  if (--open.unanswered > 0) return;
  const auto ended = open_.extract(open.id);
  ended.mapped().done(std::move(ended.mapped().replies));
}

}  // namespace muster::actors
