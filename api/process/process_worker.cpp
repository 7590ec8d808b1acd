// Every wait here is a blocking read, which ends when the child does. So all that a deadline has
// to do is kill the child.

#include "api/process/process_worker.hpp"

#include <condition_variable>
#include <mutex>
#include <stdexcept>
#include <thread>

#include "api/process/child.hpp"
#include "runtime/model/encoding.hpp"
#include "supervisors/process/pipe.hpp"
#include "supervisors/process/spawn.hpp"

namespace muster::detail {
namespace {

constexpr std::chrono::seconds start_timeout{30};
constexpr std::uint32_t max_free_terminations = 3;

/// Kills the keeper's command after `delay`, unless the thread is destroyed first.
std::jthread kill_after(supervisors::Keeper& keeper, runtime::Millis delay) {
  return std::jthread{[&keeper, delay](const std::stop_token& cancelled) {
    std::mutex mutex;
    std::unique_lock lock{mutex};
    std::condition_variable_any{}.wait_for(lock, cancelled, delay, [] { return false; });
    if (!cancelled.stop_requested()) keeper.kill();
  }};
}

/// This very program, even if a deploy has replaced its file, with the arguments that it was given:
/// `main` may need them to get as far as opening its node.
std::vector<std::string> own_command_line() {
  std::vector<std::string> words = supervisors::own_argv();
  words.front() = "/proc/self/exe";
  return words;
}

}  // namespace

ProcessWorker::ProcessWorker(std::string handler, StepLink link, runtime::Millis stop_timeout,
                             std::shared_ptr<Recycling> recycling)
    : handler_(std::move(handler)),
      link_(std::move(link)),
      stop_timeout_(stop_timeout),
      recycling_(std::move(recycling)) {
  start_child();
}

ProcessWorker::~ProcessWorker() {
  if (channel_) end_child();
}

actors::Outcome ProcessWorker::run(actors::Attempt& attempt) {
  // Between jobs a child says nothing, so anything to read means that it has died. That should not
  // cost the next job an attempt.
  if (channel_ && channel_->is_readable()) end_child();
  if (!channel_) start_child();

  std::optional<actors::Outcome> outcome = converse(attempt);
  const bool stopped =
      attempt.stop_reason() || (outcome && std::holds_alternative<actors::Released>(*outcome));
  if (outcome && !stopped) return std::move(*outcome);
  const supervisors::ProcessExit exit = end_child();
  if (attempt.stop_reason() || (stopped && attempt.is_draining())) return actors::Released{};
  // A service manager sends SIGTERM to every process of a program that it stops, which should cost
  // no attempt. But a job that draws the signal each time, by its memory say, must end up dead.
  if (stopped && attempt.grant().tally.releases < max_free_terminations) return actors::Released{};
  if (stopped)
    return actors::Failed{.error = "the handler's process was sent SIGTERM", .crashed = true};
  return actors::Failed{.error = "the handler's process ended with " + exit.describe(),
                        .crashed = true};
}

std::optional<std::string> ProcessWorker::reason_to_retire() {
  if (!channel_) return std::nullopt;
  return recycling_->after_job(life_, recycling_->measure(keeper_.pid()), actors::Clock{}.now());
}

void ProcessWorker::start_child() {
  supervisors::Pipe pipe;
  if (const std::error_code error = pipe.open(supervisors::Pipe::Flow::both_ways))
    throw std::system_error{error, "cannot make a socket for a child"};
  if (const std::error_code error = keeper_.run({.argv = own_command_line(),
                                                 .environment = {{child_variable, handler_}},
                                                 .channel = pipe.theirs.get()})) {
    throw std::system_error{error, "cannot start a child"};
  }
  pipe.theirs = {};
  channel_.emplace(std::move(pipe.ours));

  const auto greeting = [&] {
    const std::jthread deadline = kill_after(keeper_, start_timeout);
    return receive();
  }();
  if (greeting && std::holds_alternative<from_child::Ready>(*greeting)) {
    life_ = recycling_->begin_life(recycling_->measure(keeper_.pid()), actors::Clock{}.now());
    return;
  }
  const supervisors::ProcessExit exit = end_child();
  if (const auto* refusal = greeting ? std::get_if<actors::Outcome>(&*greeting) : nullptr) {
    throw std::runtime_error{std::get<actors::Failed>(*refusal).error};
  }
  throw std::runtime_error{"the child ended with " + exit.describe() +
                           " before it opened a node; call muster::serve_if_child() first in main"};
}

supervisors::ProcessExit ProcessWorker::end_child() {
  channel_.reset();
  const std::jthread deadline = kill_after(keeper_, stop_timeout_);
  return keeper_.wait();
}

std::optional<actors::Outcome> ProcessWorker::converse(actors::Attempt& attempt) {
  std::jthread deadline;
  const std::stop_callback on_stop{attempt.stop_token(), [&] {
                                     keeper_.terminate();
                                     deadline = kill_after(keeper_, stop_timeout_);
                                   }};
  const std::vector<runtime::Reply> job{runtime::Leased{{attempt.grant()}}};
  if (!channel_ || !channel_->send(runtime::encode(job))) return std::nullopt;
  while (auto message = receive()) {
    if (auto* outcome = std::get_if<actors::Outcome>(&*message)) return std::move(*outcome);
    if (const auto* progress = std::get_if<from_child::Progress>(&*message)) {
      attempt.progress(progress->text);
    } else if (const auto* steps = std::get_if<from_child::Steps>(&*message)) {
      std::vector<runtime::Reply> replies = link_(attempt, steps->requests);
      if (!replies.empty() && attempt.is_draining()) replies.emplace_back(runtime::Done{});
      channel_->send(runtime::encode(replies));
    }
  }
  return std::nullopt;
}

std::optional<FromChild> ProcessWorker::receive() const {
  const auto message = channel_ ? channel_->receive() : std::nullopt;
  if (!message) return std::nullopt;
  return runtime::decode<FromChild>(*message);
}

}  // namespace muster::detail
