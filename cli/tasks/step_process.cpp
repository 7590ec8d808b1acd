#include "cli/tasks/step_process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <optional>

#include "cli/failure.hpp"
#include "cli/output/terminal.hpp"
#include "muster/supervisors/keeper.hpp"
#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"
#include "supervisors/process/descriptor.hpp"

namespace muster::cli {
namespace {

// As shells have them.
constexpr int exit_cannot_execute = 126;
constexpr int exit_not_found = 127;
constexpr int exit_by_signal = 128;

constexpr std::size_t step_error_bytes = 4 << 10;

sigset_t signal_set(std::initializer_list<int> numbers) {
  sigset_t set{};
  sigemptyset(&set);
  for (const int number : numbers) sigaddset(&set, number);
  return set;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

std::vector<std::string> over_environment(const std::vector<std::string>& variables) {
  std::vector<std::string> all = variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view old{*entry};
    const std::string_view name = old.substr(0, old.find('=') + 1);
    const auto replaces = [name](const std::string& each) { return each.starts_with(name); };
    if (std::ranges::none_of(variables, replaces)) all.emplace_back(old);
  }
  return all;
}

/// A failure that the command has not spoken of itself.
StepOutcome step_fault(int code, std::string error) {
  complain(error);
  return {.code = code, .error = std::move(error)};
}

/// A stream from the command.
struct Tap {
  Tap() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error{supervisors::last_error()};
    ours = supervisors::Descriptor{ends[0]};
    theirs = supervisors::Descriptor{ends[1]};
    fcntl(ours.get(), F_SETFL, O_NONBLOCK);
  }

  /// What has come, without waiting.
  std::string take() {
    std::array<char, 64 << 10> piece;
    const ssize_t size = read(ours.get(), piece.data(), piece.size());
    if (size == 0) ours = {};
    return {piece.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
  }

  supervisors::Descriptor ours;
  supervisors::Descriptor theirs;
};

class StepProcess {
 public:
  StepProcess() {
    const sigset_t watched = signal_set({SIGCHLD, SIGTERM});
    std::signal(SIGCHLD, SIG_DFL);  // Were it ignored, there would be no exit code to collect.
    sigprocmask(SIG_BLOCK, &watched, &mask_);
    signals_ = supervisors::Descriptor{signalfd(-1, &watched, SFD_CLOEXEC)};
    if (!signals_) throw std::system_error{supervisors::last_error()};
  }
  StepProcess(const StepProcess&) = delete;
  ~StepProcess() { sigprocmask(SIG_SETMASK, &mask_, nullptr); }

  /// Returns an `errno`.
  int start(std::vector<std::string>& argv, std::vector<std::string> environment) {
    const sigset_t ignored_here = signal_set({SIGPIPE});
    posix_spawnattr_t attributes{};
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigdefault(&attributes, &ignored_here);
    posix_spawnattr_setsigmask(&attributes, &mask_);
    posix_spawn_file_actions_t streams{};
    posix_spawn_file_actions_init(&streams);
    posix_spawn_file_actions_adddup2(&streams, output_.theirs.get(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&streams, errors_.theirs.get(), STDERR_FILENO);
    const int error = posix_spawnp(&pid_, argv.front().c_str(), &streams, &attributes,
                                   pointers_to(argv).data(), pointers_to(environment).data());
    posix_spawn_file_actions_destroy(&streams);
    posix_spawnattr_destroy(&attributes);
    output_.theirs = {};
    errors_.theirs = {};
    return error;
  }

  /// As with a shell's `$(...)`, the output ends when the last process that has it is done with it.
  StepOutcome finish() {
    while (!status_ || (output_.ours && !outcome_.interrupted)) {
      std::array<pollfd, 3> sources{
          {{output_.ours.get(), POLLIN}, {errors_.ours.get(), POLLIN}, {signals_.get(), POLLIN}}};
      poll(sources.data(), sources.size(), -1);
      if (sources[0].revents != 0) read_output();
      if (sources[1].revents != 0) read_errors();
      if (sources[2].revents != 0) read_signal();
    }
    read_errors();  // A pipe holds no more than one read takes.
    judge(*status_);
    return std::move(outcome_);
  }

 private:
  [[nodiscard]] bool overflowed() const {
    return outcome_.output.size() > runtime::limits::body_bytes;
  }

  void read_output() {
    outcome_.output += output_.take();
    if (!overflowed()) return;
    output_.ours = {};
    if (!status_) kill(pid_, SIGKILL);
  }

  void read_errors() {
    const std::string piece = errors_.take();
    std::fwrite(piece.data(), 1, piece.size(), stderr);
    error_tail_ += piece;
    if (error_tail_.size() <= step_error_bytes) return;
    const std::size_t excess = error_tail_.size() - step_error_bytes;
    error_tail_.replace(0, runtime::clip(error_tail_, excess).size(), "...");
  }

  void read_signal() {
    signalfd_siginfo signal{};
    if (read(signals_.get(), &signal, sizeof signal) != sizeof signal) return;
    if (signal.ssi_signo == SIGTERM) {
      outcome_.interrupted = true;
      if (!status_) kill(pid_, SIGTERM);
    }
    if (int status = 0; !status_ && waitpid(pid_, &status, WNOHANG) == pid_) status_ = status;
  }

  void judge(int status) {
    using Cause = supervisors::ProcessExit::Cause;
    const bool exited = WIFEXITED(status);
    const supervisors::ProcessExit exit{exited ? Cause::exited : Cause::signalled,
                                        exited ? WEXITSTATUS(status) : WTERMSIG(status)};
    error_tail_.erase(error_tail_.find_last_not_of(" \t\r\n") + 1);
    if (outcome_.interrupted) {
      // A command may answer SIGTERM with exit 0, but its work was cut short all the same.
      outcome_.code = exit_by_signal + SIGTERM;
    } else if (overflowed()) {
      outcome_ =
          step_fault(exit_failure, fmt::format("the output is larger than the limit of {} bytes",
                                               runtime::limits::body_bytes));
    } else if (!exit.succeeded()) {
      outcome_.code = exited ? exit.value : exit_by_signal + exit.value;
      outcome_.error = exit.describe() + (error_tail_.empty() ? "" : ": ") + error_tail_;
    }
  }

  sigset_t mask_{};
  supervisors::Descriptor signals_;
  Tap output_;
  Tap errors_;
  pid_t pid_ = 0;
  std::optional<int> status_;
  std::string error_tail_;
  StepOutcome outcome_;
};

}  // namespace

StepOutcome run_step_process(std::vector<std::string> argv,
                             const std::vector<std::string>& variables) {
  StepProcess process;
  const int error = process.start(argv, over_environment(variables));
  if (error == 0) return process.finish();
  return step_fault(error == ENOENT ? exit_not_found : exit_cannot_execute,
                    fmt::format("cannot run '{}': {}", runtime::printable(argv.front()),
                                std::generic_category().message(error)));
}

}  // namespace muster::cli
