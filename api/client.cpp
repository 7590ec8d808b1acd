#include "api/client.hpp"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <future>
#include <mutex>
#include <thread>

#include "runtime/model/overloaded.hpp"

namespace muster::detail {
namespace {

using namespace std::chrono_literals;
using runtime::Operation;
using runtime::Reply;
using RealClock = std::chrono::steady_clock;

/// How long a call is repeated while the node is unavailable.
constexpr auto retry_for = 10s;
constexpr auto pause = 20ms;
constexpr auto longest_pause = 500ms;

bool is_unavailable(const Reply& reply) {
  const auto* error = std::get_if<runtime::Error>(&reply);
  return error != nullptr && error->code == runtime::ErrorCode::unavailable;
}

bool is_unanswered(const Reply& reply) {
  const auto* error = std::get_if<runtime::Error>(&reply);
  return is_unavailable(reply) || (error != nullptr && error->code == runtime::ErrorCode::unknown);
}

Operation to_operation(const StepRequest& request) {
  return std::visit(runtime::Overloaded{
                        [](const runtime::Step& step) { return Operation{runtime::Command{step}}; },
                        [](const runtime::GetStep& get) { return Operation{runtime::Query{get}}; }},
                    request);
}

/// The replies to a call, which its caller may have stopped waiting for.
struct Pending {
  std::mutex mutex;
  std::condition_variable_any answered;
  std::optional<std::vector<Reply>> replies;
};

}  // namespace

std::vector<Reply> Client::ask_all(const std::vector<Operation>& operations) {
  require_open();
  std::vector<Reply> replies = broker_->ask(operations);
  // What is unavailable was certainly not applied, so sending it again cannot repeat it.
  for (const auto deadline = RealClock::now() + retry_for; RealClock::now() < deadline;) {
    std::vector<Operation> again;
    for (std::size_t i = 0; i < replies.size(); ++i) {
      if (is_unavailable(replies[i])) again.push_back(operations[i]);
    }
    if (again.empty() || closed_) break;
    std::this_thread::sleep_for(pause);
    std::vector<Reply> answers = broker_->ask(std::move(again));
    auto answer = answers.begin();
    for (Reply& reply : replies) {
      if (is_unavailable(reply)) reply = std::move(*answer++);
    }
  }
  return replies;
}

std::vector<Reply> Client::insist(const std::vector<StepRequest>& requests,
                                  const std::stop_token& stop) {
  for (auto wait = pause; !closed_ && !stop.stop_requested();
       wait = std::min(2 * wait, longest_pause)) {
    const auto pending = std::make_shared<Pending>();
    actors::Call call{.done = [pending](std::vector<Reply> replies) {
      const std::lock_guard lock{pending->mutex};
      pending->replies = std::move(replies);
      pending->answered.notify_one();
    }};
    for (const StepRequest& request : requests) call.operations.push_back(to_operation(request));
    broker_->submit(std::move(call));

    std::unique_lock lock{pending->mutex};
    std::optional<std::vector<Reply>>& replies = pending->replies;
    pending->answered.wait(lock, stop, [&] { return replies.has_value(); });
    if (!replies) break;
    if (std::none_of(replies->begin(), replies->end(), is_unanswered)) return std::move(*replies);
    pending->answered.wait_for(lock, stop, wait, [] { return false; });
  }
  return {};
}

std::optional<runtime::JobInfo> Client::await(runtime::JobId id, std::optional<Duration> timeout) {
  // The time is kept here, not by the node, whose clock may be a test's.
  const auto deadline = RealClock::now() + std::clamp(timeout.value_or(runtime::max_duration),
                                                      Duration{0}, runtime::max_duration);
  while (true) {
    auto finished = ask<runtime::JobInfo>(runtime::AwaitJob{id, Duration{0}});
    if (finished || RealClock::now() >= deadline) return finished;

    const auto promise = std::make_shared<std::promise<Reply>>();
    auto future = promise->get_future();
    actors::Call call{{runtime::AwaitJob{id}}, [promise](std::vector<Reply> replies) {
                        promise->set_value(std::move(replies.front()));
                      }};
    const actors::CallId call_id = call.id;
    broker_->submit(std::move(call));
    if (future.wait_until(deadline) == std::future_status::timeout) broker_->stop_waiting(call_id);
    Reply reply = future.get();
    if (!is_unavailable(reply)) finished = expect<runtime::JobInfo>(std::move(reply));
    if (finished) return finished;
  }
}

void Client::require_open() const {
  if (closed_) throw Error{ErrorCode::unavailable, "the node has shut down"};
}

}  // namespace muster::detail
