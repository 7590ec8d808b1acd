#include "cli/tasks/step_process.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <optional>

#include "cli/failure.hpp"
#include "cli/worker/command_output.hpp"
#include "supervisors/process/spawn.hpp"

namespace muster::cli {
namespace {

using supervisors::ProcessExit;

// As shells have them.
constexpr int exit_cannot_execute = 126;
constexpr int exit_not_found = 127;
constexpr int exit_by_signal = 128;

int shell_code(const ProcessExit& exit) {
  return exit.cause == ProcessExit::Cause::exited ? exit.value : exit_by_signal + exit.value;
}

class StepProcess {
 public:
  explicit StepProcess(ErrorSink errors) : errors_(std::move(errors)) {
    sigset_t watched{};
    sigaddset(&watched, SIGCHLD);
    sigaddset(&watched, SIGTERM);
    std::signal(SIGCHLD, SIG_DFL);  // Were it ignored, there would be no exit code to collect.
    sigprocmask(SIG_BLOCK, &watched, &mask_);
    signals_ = supervisors::Descriptor{signalfd(-1, &watched, SFD_CLOEXEC)};
    if (!signals_) throw std::system_error{supervisors::last_error()};
  }
  StepProcess(const StepProcess&) = delete;
  ~StepProcess() { sigprocmask(SIG_SETMASK, &mask_, nullptr); }

  std::error_code start(const std::vector<std::string>& argv,
                        const std::vector<std::string>& variables) {
    const supervisors::Spawned spawned = supervisors::spawn(
        {.program = argv.front(),
         .argv = argv,
         .variables = variables,
         .descriptors = {-1, streams_.output.theirs.get(), streams_.errors.theirs.get(), -1},
         .isolation = supervisors::Isolation::none,
         .blocked = mask_});
    streams_.output.theirs = {};
    streams_.errors.theirs = {};
    pid_ = spawned.pid;
    return spawned.error;
  }

  /// As with a shell's `$(...)`, the output ends when the last process that has it is done with it.
  StepOutcome finish() {
    while (!exit_ || (streams_.output.ours && !interrupted_)) {
      std::array<pollfd, 3> sources{{{streams_.output.ours.get(), POLLIN},
                                     {streams_.errors.ours.get(), POLLIN},
                                     {signals_.get(), POLLIN}}};
      poll(sources.data(), sources.size(), -1);
      if (sources[0].revents != 0) read_output();
      if (sources[1].revents != 0) pass_on_errors();
      if (sources[2].revents != 0) read_signal();
    }
    pass_on_errors();  // A pipe holds no more than one read takes.
    return outcome(*exit_);
  }

  /// A failure that the command has not spoken of itself.
  StepOutcome fault(int code, const std::string& error) {
    pass_on("muster: " + error + '\n');
    return {.code = code, .error = ProcessExit{.value = code}.describe() + ": " + error};
  }

 private:
  void read_output() {
    streams_.read_output();
    if (!streams_.overflowed()) return;
    streams_.output.ours = {};
    if (!exit_) kill(pid_, SIGKILL);
  }

  void pass_on_errors() { pass_on(streams_.read_errors()); }

  void pass_on(std::string errors) {
    if (errors.empty()) return;
    if (errors_) return errors_(std::move(errors));
    std::fwrite(errors.data(), 1, errors.size(), stderr);
  }

  void read_signal() {
    signalfd_siginfo signal{};
    if (read(signals_.get(), &signal, sizeof signal) != sizeof signal) return;
    if (signal.ssi_signo == SIGTERM) {
      interrupted_ = true;
      if (!exit_) kill(pid_, SIGTERM);
    }
    if (int status = 0; !exit_ && waitpid(pid_, &status, WNOHANG) == pid_) {
      exit_ = WIFEXITED(status) ? ProcessExit{ProcessExit::Cause::exited, WEXITSTATUS(status)}
                                : ProcessExit{ProcessExit::Cause::signalled, WTERMSIG(status)};
    }
  }

  StepOutcome outcome(const ProcessExit& exit) {
    // A command may answer SIGTERM with exit 0, but its work was cut short all the same.
    if (interrupted_) return {exit_by_signal + SIGTERM, std::move(streams_.result), {}, true};
    if (streams_.overflowed()) {
      return fault(exit_failure, fmt::format("the output is larger than the limit of {} bytes",
                                             runtime::limits::body_bytes));
    }
    return {shell_code(exit), std::move(streams_.result),
            exit.succeeded() ? "" : streams_.explain(exit)};
  }

  const ErrorSink errors_;
  sigset_t mask_{};
  supervisors::Descriptor signals_;
  CommandOutput streams_;
  pid_t pid_ = 0;
  std::optional<ProcessExit> exit_;
  bool interrupted_ = false;
};

}  // namespace

StepOutcome run_step_process(const std::vector<std::string>& argv,
                             const std::vector<std::string>& variables, ErrorSink errors) {
  StepProcess process{std::move(errors)};
  const std::error_code error = process.start(argv, variables);
  if (!error) return process.finish();
  return process.fault(
      error == std::errc::no_such_file_or_directory ? exit_not_found : exit_cannot_execute,
      fmt::format("cannot run '{}': {}", runtime::printable(argv.front()), error.message()));
}

int exit_code_in(std::string_view error) {
  const std::string_view how = error.substr(0, error.find(':'));
  for (const auto cause : {ProcessExit::Cause::exited, ProcessExit::Cause::signalled}) {
    for (ProcessExit exit{cause, 1}; exit.value <= UINT8_MAX; ++exit.value) {
      if (exit.describe() == how) return shell_code(exit);
    }
  }
  return exit_failure;  // A handler in another language has recorded it.
}

}  // namespace muster::cli
