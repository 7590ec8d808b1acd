#include "api/client.hpp"

#include <algorithm>
#include <chrono>
#include <future>
#include <thread>

#include "api/durable/sender.hpp"

namespace muster::detail {
namespace {

using namespace std::chrono_literals;
using runtime::Operation;
using runtime::Reply;
using RealClock = std::chrono::steady_clock;

/// How long a call is repeated while the node is unavailable.
constexpr auto retry_for = 10s;
constexpr auto pause = 20ms;

bool is_unavailable(const Reply& reply) {
  const auto* error = std::get_if<runtime::Error>(&reply);
  return error != nullptr && error->code == runtime::ErrorCode::unavailable;
}

}  // namespace

Client::Client(std::shared_ptr<actors::Broker> broker)
    : broker_(std::move(broker)), sender_(std::make_shared<durable::Sender>(broker_)) {}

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

std::vector<runtime::Added> Client::add_all(std::vector<runtime::NewJob> jobs) {
  std::vector<Operation> operations;
  operations.reserve(jobs.size());
  for (runtime::NewJob& job : jobs) {
    runtime::Command add = runtime::Add{.job = std::move(job)};
    require_valid(add);
    operations.emplace_back(std::move(add));
  }
  std::vector<runtime::Added> added;
  if (operations.empty()) return added;
  for (const Reply& reply : ask_all(operations)) {
    if (const auto* error = std::get_if<runtime::Error>(&reply)) throw to_public(*error);
    added.push_back(std::get<runtime::Added>(reply));
  }
  return added;
}

std::vector<Reply> Client::insist(const std::vector<StepRequest>& requests,
                                  const std::stop_token& stop) {
  return detail::insist(*broker_, requests, stop, [this] { return closed_.load(); });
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

void Client::close() {
  closed_ = true;
  sender_->close();
}

void Client::require_open() const {
  if (closed_) throw Error{ErrorCode::unavailable, "the node has shut down"};
}

}  // namespace muster::detail
