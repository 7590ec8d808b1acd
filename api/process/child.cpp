// The child's side of a process handler. The end of the channel means "stop": the handler's token
// is set, and the child exits once it has returned. SIGTERM ends the channel from this side.

#include "api/process/child.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <map>
#include <mutex>
#include <thread>

#include "actors/pool/outcome.hpp"
#include "api/process/channel.hpp"
#include "api/process/messages.hpp"
#include "api/run.hpp"
#include "muster/process.hpp"
#include "runtime/model/encoding.hpp"
#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"

namespace muster::detail {
namespace {

constexpr int channel_descriptor = 3;

struct Declarations {
  std::mutex mutex;
  std::multimap<std::string, Handler> handlers;
};

Declarations& declarations() {
  static Declarations all;
  return all;
}

void end_channel(int /*signal*/) {
  const int saved = errno;
  ::shutdown(channel_descriptor, SHUT_RD);
  errno = saved;
}

bool has_channel_ended(int timeout_ms) {
  pollfd channel{.fd = channel_descriptor, .events = POLLRDHUP};
  return ::poll(&channel, 1, timeout_ms) > 0;
}

/// A later crash, or `_Exit`, must not take a finished job's output with it.
void flush_output() {
  std::cout.flush();
  std::fflush(nullptr);
}

/// What is past a limit might not fit through the channel, and would then look like a crash.
actors::Outcome within_limits(const actors::Attempt& attempt, actors::Outcome outcome) {
  if (auto* failed = std::get_if<actors::Failed>(&outcome)) {
    failed->error.resize(runtime::clip(failed->error, runtime::limits::error_bytes).size());
  }
  if (!std::holds_alternative<actors::Finished>(outcome)) return outcome;
  runtime::Command report =
      actors::to_command(attempt.grant().token(), std::move(outcome)).value_or(runtime::Fail{});
  if (auto* finish = std::get_if<runtime::Finish>(&report)) {
    return actors::Finished{std::move(finish->result), std::move(finish->follow_ups),
                            std::move(finish->records)};
  }
  return actors::Failed{.error = std::get<runtime::Fail>(report).error};
}

class ChildProcess {
 public:
  [[noreturn]] void serve(const std::string& name) {
    try {
      const Handler handler = find_process_handler(name);
      std::thread{[this] { stop_at_end_of_channel(); }}.detach();
      send(from_child::Ready{});
      while (auto grant = receive_job()) run(handler, std::move(*grant));
    } catch (const std::exception& error) {
      send(actors::Failed{.error = error.what(), .crashed = true});
    }
    // `main` was cut short, so the program's static objects do not expect to be destroyed.
    flush_output();
    std::_Exit(EXIT_SUCCESS);
  }

 private:
  [[nodiscard]] std::optional<runtime::Grant> receive_job() const {
    std::vector<runtime::Reply> replies = receive();
    if (replies.empty()) return std::nullopt;
    return std::move(std::get<runtime::Leased>(replies.front()).grants.at(0));
  }

  /// Empty once the channel has ended.
  [[nodiscard]] std::vector<runtime::Reply> receive() const {
    return runtime::decode<std::vector<runtime::Reply>>(channel_.receive().value_or(""))
        .value_or(std::vector<runtime::Reply>{});
  }

  std::vector<runtime::Reply> ask(const actors::Attempt& attempt,
                                  const std::vector<StepRequest>& requests) {
    const std::lock_guard turn{asking_};
    std::unique_lock lock{mutex_};
    const std::shared_ptr<actors::Attempt> current = current_;
    const runtime::Grant& grant = attempt.grant();
    if (!current || current->grant().id != grant.id || current->grant().fence != grant.fence)
      return {};
    send(from_child::Steps{requests});
    lock.unlock();
    std::vector<runtime::Reply> replies = receive();
    if (replies.size() > requests.size()) {
      replies.pop_back();
      current->drain();
    }
    return replies;
  }

  void run(const Handler& handler, runtime::Grant grant) {
    const auto attempt = std::make_shared<actors::Attempt>(
        std::move(grant), std::make_shared<actors::Clock>(), [this] { send_progress(); });
    set_current(attempt);
    actors::Outcome outcome = run_handler(handler, *attempt, services_);
    set_current(nullptr);
    flush_output();
    // The SIGTERM need not have come from the parent, which would then trust work cut short.
    if (has_channel_ended(0)) outcome = actors::Released{};
    send(within_limits(*attempt, std::move(outcome)));
  }

  void set_current(std::shared_ptr<actors::Attempt> attempt) {
    const std::scoped_lock lock{asking_, mutex_};
    current_ = std::move(attempt);
    if (current_ && stopping_) current_->stop(actors::StopReason::shutdown);
  }

  void stop_at_end_of_channel() {
    while (!has_channel_ended(-1)) continue;
    const std::lock_guard lock{mutex_};
    stopping_ = true;
    if (current_) current_->stop(actors::StopReason::shutdown);
  }

  void send_progress() {
    const std::lock_guard lock{mutex_};
    auto progress = current_ ? current_->take_progress() : std::nullopt;
    if (progress) send(from_child::Progress{std::move(*progress)});
  }

  /// Outside an attempt only one thread sends, and within one, only those that hold the mutex.
  void send(const FromChild& message) const { channel_.send(runtime::encode(message)); }

  Channel channel_{supervisors::Descriptor{channel_descriptor}};
  const std::shared_ptr<TaskServices> services_ =
      std::make_shared<TaskServices>(std::bind_front(&ChildProcess::ask, this));
  std::mutex asking_;  ///< Held by the one thread that waits for answers to its steps.
  std::mutex mutex_;
  std::shared_ptr<actors::Attempt> current_;
  bool stopping_ = false;
};

}  // namespace

void declare_process_handler(const std::string& name, Handler handler) {
  const std::lock_guard lock{declarations().mutex};
  declarations().handlers.emplace(name, std::move(handler));
}

Handler find_process_handler(const std::string& name) {
  const std::lock_guard lock{declarations().mutex};
  const auto& handlers = declarations().handlers;
  const std::size_t count = handlers.count(name);
  if (count == 1) return handlers.find(name)->second;
  const std::string shown = runtime::printable(name);
  throw Error{ErrorCode::invalid,
              count > 1 ? "more than one process handler is named " + shown
                        : "the process handler " + shown + " must be declared at namespace scope"};
}

}  // namespace muster::detail

void muster::serve_if_child() {
  const char* const variable = std::getenv(detail::child_variable);
  if (variable == nullptr) return;
  const std::string name = variable;
  // Programs that the handler starts are not children of this kind.
  ::unsetenv(detail::child_variable);
  if (::fcntl(detail::channel_descriptor, F_SETFD, FD_CLOEXEC) != 0) return;
  ::prctl(PR_SET_NAME, name.c_str());

  struct sigaction action {};
  action.sa_handler = detail::end_channel;
  action.sa_flags = SA_RESTART;
  ::sigaction(SIGTERM, &action, nullptr);
  // A program that takes its signals with `sigwait` has blocked them by now.
  sigset_t term;
  ::sigemptyset(&term);
  ::sigaddset(&term, SIGTERM);
  ::pthread_sigmask(SIG_UNBLOCK, &term, nullptr);

  detail::ChildProcess{}.serve(name);
}
