#include "actors/desk.hpp"

#include <utility>

namespace muster::actors {
namespace {

using runtime::Reply;

void refuse(const std::vector<Call>& calls) {
  const runtime::Error stopped{runtime::ErrorCode::unavailable, "the node has stopped"};
  for (const Call& call : calls) call.done(std::vector<Reply>(call.operations.size(), stopped));
}

}  // namespace

void Desk::submit(std::vector<Call> calls) {
  std::unique_lock lock{mutex_};
  if (closed_) {
    lock.unlock();
    return refuse(calls);
  }
  std::ranges::move(calls, std::back_inserter(submitted_));
  ring(std::move(lock));
}

void Desk::stop_waiting(CallId call) {
  std::unique_lock lock{mutex_};
  if (closed_) return;
  stopped_.push_back(call);
  ring(std::move(lock));
}

void Desk::attend(std::function<void()> bell) {
  set_bell(std::move(bell));
  std::unique_lock lock{mutex_};
  rung_ = false;
  ring(std::move(lock));
}

void Desk::start_calls() {
  std::unique_lock lock{mutex_};
  std::vector<Call> calls = std::exchange(submitted_, {});
  const std::vector<CallId> stopped = std::exchange(stopped_, {});
  rung_ = false;
  lock.unlock();

  for (Call& call : calls) start(std::move(call));
  for (const CallId id : stopped) {
    const auto open = open_.find(id);
    if (open == open_.end()) continue;
    // The last answer ends the call, so `open` must not be used within the loop.
    const runtime::Ticket first = open->second.first_ticket;
    const runtime::Ticket end = first + open->second.replies.size();
    for (runtime::Ticket ticket = first; ticket < end; ++ticket) router_.stop_waiting(ticket);
  }
}

void Desk::close() {
  set_bell(nullptr);
  std::unique_lock lock{mutex_};
  closed_ = true;
  const std::vector<Call> calls = std::exchange(submitted_, {});
  lock.unlock();
  router_.abandon();
  refuse(calls);
}

void Desk::ring(std::unique_lock<std::mutex> lock) {
  if (std::exchange(rung_, true)) return;
  lock.unlock();
  const std::lock_guard bell_lock{bell_mutex_};
  if (bell_) bell_();
}

void Desk::set_bell(std::function<void()> bell) {
  const std::lock_guard lock{bell_mutex_};
  bell_ = std::move(bell);
}

void Desk::start(Call&& call) {
  std::vector<runtime::Operation> operations = std::move(call.operations);
  Open& open = open_[call.id];
  // One more than it has operations, so that the call outlives this loop.
  open = {std::move(call), std::vector<Reply>(operations.size()), operations.size() + 1,
          next_ticket_};
  for (std::size_t i = 0; i < operations.size(); ++i) {
    router_.start(next_ticket_++, std::move(operations[i]), [this, &open, i](Reply&& reply) {
      open.replies[i] = std::move(reply);
      count_answer(open);
    });
  }
  count_answer(open);
}

void Desk::count_answer(Open& open) {
  if (--open.unanswered > 0) return;
  const auto ended = open_.extract(open.call.id);
  ended.mapped().call.done(std::move(ended.mapped().replies));
}

}  // namespace muster::actors
