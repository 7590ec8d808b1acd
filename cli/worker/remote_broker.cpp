#include "cli/worker/remote_broker.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <condition_variable>
#include <thread>

#include "cli/old_client/race.hpp"
#include "cli/worker/worker_protocol.hpp"

namespace muster::cli {

using namespace std::chrono_literals;
using runtime::Error;
using runtime::ErrorCode;
using runtime::Millis;
using runtime::Reply;

/// Its thread alone uses the connection, and changes anything else only under the broker's mutex.
struct RemoteBroker::Line {
  std::optional<actors::Call> call;
  std::optional<Connection> connection;
  std::uint64_t faults_at_connect = 0;
  bool blocked = false;  ///< In a command that waits on the server.
  bool stop_waiting = false;
  std::condition_variable_any has_call;
  std::jthread thread;  ///< Last, so that it is joined first.

  /// Half-closing makes the server end the wait, and still lets a grant on its way arrive.
  void end_wait() {
    stop_waiting = true;
    if (blocked) connection->close_output();
  }
};

RemoteBroker::RemoteBroker(std::vector<Address> servers) : servers_(std::move(servers)) {}

RemoteBroker::~RemoteBroker() {
  std::unique_lock lock{mutex_};
  for (const auto& line : lines_) line->end_wait();
  // One at a time and unlocked, since a last answer may lead to a call that hands a job back.
  while (!lines_.empty()) {
    std::unique_ptr<Line> line = std::move(lines_.back());
    lines_.pop_back();
    line->end_wait();
    lock.unlock();
    line.reset();
    lock.lock();
  }
}

void RemoteBroker::submit(std::vector<actors::Call> calls) {
  const std::lock_guard lock{mutex_};
  for (actors::Call& call : calls) {
    Line& line = idle_line();
    line.call = std::move(call);
    line.stop_waiting = false;
    line.has_call.notify_one();
  }
}

void RemoteBroker::stop_waiting(actors::CallId call) {
  const std::lock_guard lock{mutex_};
  for (const auto& line : lines_) {
    if (line->call && line->call->id == call) line->end_wait();
  }
}

RemoteBroker::Line& RemoteBroker::idle_line() {
  for (const auto& line : lines_) {
    if (!line->call) return *line;
  }
  auto line = std::make_unique<Line>();
  line->thread =
      std::jthread{[this, &own = *line](const std::stop_token& closing) { serve(own, closing); }};
  return *lines_.emplace_back(std::move(line));
}

void RemoteBroker::serve(Line& line, const std::stop_token& closing) {
  std::unique_lock lock{mutex_};
  while (line.has_call.wait(lock, closing, [&] { return line.call.has_value(); })) {
    lock.unlock();
    std::vector<Reply> replies;
    for (const runtime::Operation& operation : line.call->operations) {
      replies.push_back(perform(line, operation));
    }
    // The line is free before the answer is out, so that the caller's next call can have it.
    lock.lock();
    auto call = std::exchange(line.call, std::nullopt);
    lock.unlock();
    call->done(std::move(replies));
    call.reset();
    lock.lock();
  }
}

Reply RemoteBroker::perform(Line& line, const runtime::Operation& operation) try {
  if (const auto* wanted = std::get_if<runtime::Fetch>(&operation)) return fetch(line, *wanted);
  const auto* command = std::get_if<runtime::Command>(&operation);
  if (command == nullptr) return Error{ErrorCode::invalid, "a worker cannot ask this over RESP"};
  if (auto broken_rule = check(*command)) return *broken_rule;
  auto words = to_words(*command);
  if (!words) return words.error();
  const Answer answer = tell(line, *words);
  return answer.is_error() ? to_error(answer) : to_reply(*command, answer);
} catch (const Failure& unanswered) {
  return Error{ErrorCode::unknown, unanswered.what()};
}

Reply RemoteBroker::fetch(Line& line, const runtime::Fetch& fetch) {
  for (Millis left = fetch.wait.value_or(Millis::max());;) {
    const Millis slice = std::min(left, Connection::slice);
    auto answer = ask_for_jobs(line, to_words(fetch, slice), slice);
    if (answer && !answer->is_null()) return to_leased(*answer);
    if (!answer) return answer.error();
    left -= slice;
    const std::lock_guard lock{mutex_};
    if (left == 0ms || line.stop_waiting) return runtime::Leased{};
  }
}

runtime::Result<Answer> RemoteBroker::ask_for_jobs(Line& line, const Words& words,
                                                   Millis blocks_for) {
  try {
    const std::vector<Address> servers = prepare(line);
    if (!line.connection) {
      line.connection = connect_to_any(servers);
      note_answer(line, servers.front());
    }
  } catch (const Disconnected& failure) {
    note_fault(line);
    return Error{ErrorCode::unavailable, failure.what()};
  }

  std::unique_lock lock{mutex_};
  if (blocks_for > 0ms && line.stop_waiting) return Answer{};
  line.blocked = blocks_for > 0ms;
  lock.unlock();
  try {
    line.connection->send(words);
    Answer answer = line.connection->receive(blocks_for + Connection::short_patience);
    if (is_outage(answer)) note_fault(line);
    lock.lock();
    if (std::exchange(line.blocked, false) && line.stop_waiting) line.connection.reset();
    if (answer.is_error()) return to_error(answer);
    return answer;
  } catch (const Disconnected& failure) {
    note_fault(line);
    return Error{ErrorCode::unknown, failure.what()};
  }
}

Answer RemoteBroker::tell(Line& line, const Words& words) try {
  const std::vector<Address> servers = prepare(line);
  Answer answer = race(line.connection, servers, words, Connection::short_patience);
  note_answer(line, servers.front());
  return answer;
} catch (const Disconnected&) {
  note_fault(line);
  throw;
}

std::vector<Address> RemoteBroker::prepare(Line& line) {
  const std::lock_guard lock{mutex_};
  if (line.connection && (line.faults_at_connect != faults_ || !line.connection->is_open())) {
    line.connection.reset();
  }
  line.faults_at_connect = faults_;
  return servers_;
}

void RemoteBroker::note_answer(Line& line, const Address& first_choice) {
  const std::lock_guard lock{mutex_};
  const Address& server = line.connection->address();
  if (server == first_choice || line.faults_at_connect != faults_) return;
  line.faults_at_connect = ++faults_;
  std::rotate(servers_.begin(), std::ranges::find(servers_, server), servers_.end());
  spdlog::info("moving from {} to {}", to_string(first_choice), to_string(server));
}

void RemoteBroker::note_fault(Line& line) {
  const std::lock_guard lock{mutex_};
  const bool was_half_closed = std::exchange(line.blocked, false) && line.stop_waiting;
  line.connection.reset();
  // Of the lines that meet the same fault, only the first acts on it.
  if (was_half_closed || line.faults_at_connect != faults_) return;
  ++faults_;
  std::rotate(servers_.begin(), servers_.begin() + 1, servers_.end());
}

}  // namespace muster::cli
