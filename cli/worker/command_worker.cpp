#include "cli/worker/command_worker.hpp"

#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

#include <array>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <system_error>

#include "cli/failure.hpp"
#include "cli/worker/command_output.hpp"

namespace muster::cli {
namespace {

using namespace std::chrono_literals;
using actors::StopReason;
using runtime::Millis;
using runtime::limits::body_bytes;
using supervisors::Descriptor;
using supervisors::last_error;
using supervisors::Pipe;
using supervisors::ProcessExit;
using Steady = std::chrono::steady_clock;

constexpr Millis time_to_clean_up = 5s;
/// Before another try when the machine is out of processes, memory or descriptors.
constexpr Millis shortage_pause = 1s;
/// How much later than its command the worker may hear of a stop that was sent to both.
constexpr Millis stop_spread = 500ms;

/// The environment cannot hold a NUL, so a name that has one is passed as a log would show it.
std::string to_variable(const std::string& name) {
  return name.find('\0') == std::string::npos ? name : runtime::printable(name, name.size());
}

/// A shell reports the signal that ended its command as 128 more.
bool was_told_to_stop(const ProcessExit& exit) {
  const int signal = exit.cause == ProcessExit::Cause::exited ? exit.value - 128 : exit.value;
  return exit.signalled_with_all || signal == SIGTERM || signal == SIGINT;
}

bool is_requested_within(const std::stop_token& stop, Millis patience) {
  std::mutex mutex;
  std::unique_lock lock{mutex};
  std::condition_variable_any{}.wait_for(lock, stop, patience, [] { return false; });
  return stop.stop_requested();
}

/// One run of the command. A single loop serves its three streams, so none can block another.
class Run {
 public:
  Run(const CommandOptions& options, supervisors::Keeper& keeper, const actors::Attempt& attempt)
      : options_(options), keeper_(keeper), attempt_(attempt), unsent_(attempt.grant().body) {
    if (!stop_) throw std::system_error{last_error()};
    if (const auto error = input_.open(Pipe::Flow::to_child)) throw std::system_error{error};
  }

  void start() {
    const runtime::Grant& grant = attempt_.grant();
    const std::error_code error = keeper_.run({
        .argv = options_.argv,
        .environment = {{"MUSTER_JOB_ID", to_string(grant.id)},
                        {"MUSTER_QUEUE", to_variable(grant.queue)},
                        {"MUSTER_ATTEMPT", std::to_string(grant.attempt)},
                        {"MUSTER_ROUND", std::to_string(grant.round)},
                        {"MUSTER_KEY", to_variable(grant.scheduling->key)},
                        {"MUSTER_TENANT", to_variable(grant.scheduling->tenant)},
                        {"TRACEPARENT", to_variable(*grant.trace)},
                        {"MUSTER_LEASE", to_string(grant.token())},
                        {"MUSTER_SERVER", options_.servers}},
        .input = input_.theirs.get(),
        .output = streams_.output.theirs.get(),
        .errors = streams_.errors.theirs.get(),
    });
    if (error) throw std::system_error{error};
    for (Pipe* pipe : {&input_, &streams_.output, &streams_.errors}) pipe->theirs = {};
  }

  actors::Outcome finish() {
    const auto ring = [this] { eventfd_write(stop_.get(), 1); };
    const std::stop_callback on_stop{attempt_.stop_token(), ring};
    const std::stop_callback on_hurry{options_.hurry, ring};
    while (serve_streams()) {
    }
    const ProcessExit exit = keeper_.wait();
    while (streams_.read_output()) {
    }
    while (!streams_.read_errors().empty()) {
    }
    return outcome(exit);
  }

 private:
  /// Waits for something to do and does it. Returns false once the command has ended.
  bool serve_streams() {
    std::array<pollfd, 5> sources{
        {{keeper_.ended_descriptor(), POLLIN},
         {stopped_ ? -1 : stop_.get(), POLLIN},
         {input_.ours.get(), POLLOUT},
         {streams_.overflowed() ? -1 : streams_.output.ours.get(), POLLIN},
         {streams_.errors.ours.get(), POLLIN}}};
    poll(sources.data(), sources.size(), millis_until_kill());
    const auto& [ended, stop, input, output, errors] = sources;
    if (ended.revents != 0) return false;
    if (stop.revents != 0) terminate();
    if (input.revents != 0) input_.write_from(unsent_);
    if (output.revents != 0 && streams_.read_output() && streams_.overflowed()) keeper_.kill();
    if (errors.revents != 0) streams_.read_errors();
    if (millis_until_kill() == 0) {
      keeper_.kill();
      kill_at_.reset();
    }
    return true;
  }

  void terminate() {
    keeper_.terminate();
    stopped_ = true;
    kill_at_ = Steady::now() + time_until_kill();
  }

  [[nodiscard]] Millis time_until_kill() const {
    const auto reason = attempt_.stop_reason().value_or(StopReason::shutdown);
    if (reason == StopReason::shutdown) return time_to_clean_up;
    if (reason == StopReason::cancelled) return std::min(time_to_clean_up, options_.grace);
    // A job that is about to be another worker's, or already is, must not run here as well.
    return std::min(time_to_clean_up, attempt_.grant().lease / 20);
  }

  /// As `poll` takes it: -1 is never.
  [[nodiscard]] int millis_until_kill() const {
    if (!kill_at_) return -1;
    const Millis left = std::chrono::ceil<Millis>(*kill_at_ - Steady::now());
    return static_cast<int>(std::max(left, 0ms).count());
  }

  actors::Outcome outcome(const ProcessExit& exit) {
    // A command may answer SIGTERM with exit 0, but its work was cut short all the same.
    if (stopped_) return actors::Released{};
    // So it is when a service manager signals all of the worker's processes at once.
    if (was_told_to_stop(exit) && is_requested_within(options_.draining, stop_spread))
      return actors::Released{};
    if (streams_.overflowed()) {
      return actors::Failed{fmt::format(
          "the command's output is larger than a result's limit of {} bytes", body_bytes)};
    }
    if (exit.succeeded()) return actors::Finished{std::move(streams_.result)};
    return actors::Failed{.error = streams_.explain(exit),
                          .crashed = exit.cause != ProcessExit::Cause::exited};
  }

  const CommandOptions& options_;
  supervisors::Keeper& keeper_;
  const actors::Attempt& attempt_;
  Pipe input_;
  CommandOutput streams_;
  Descriptor stop_{eventfd(0, EFD_CLOEXEC)};
  std::string_view unsent_;
  bool stopped_ = false;
  std::optional<Steady::time_point> kill_at_;
};

std::error_code check_executable(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || access(path.c_str(), X_OK) != 0) return last_error();
  return S_ISDIR(status.st_mode) ? make_error_code(std::errc::is_a_directory) : std::error_code{};
}

std::string cannot_run(const std::string& program, const std::string& cause) {
  return fmt::format("cannot run '{}': {}", runtime::printable(program), cause);
}

}  // namespace

actors::Outcome CommandWorker::run(actors::Attempt& attempt) {
  std::optional<Run> run;
  try {
    run.emplace(options_, keeper_, attempt).start();
  } catch (const std::system_error& failure) {
    return not_started(failure.code());
  }
  return run->finish();
}

/// It is not the job's fault, so it costs the job no attempt.
actors::Outcome CommandWorker::not_started(std::error_code error) const {
  const std::string message = cannot_run(options_.argv.front(), error.message());
  if (error == std::errc::no_such_file_or_directory || error == std::errc::permission_denied ||
      error == std::errc::executable_format_error) {
    options_.on_unusable(message + " (if it is a script, check its #! line and its line endings)");
    return actors::Released{};
  }
  spdlog::error("{}", message);
  return actors::Released{shortage_pause};
}

void require_program(const std::string& program) {
  if (program.find('/') != std::string::npos) {
    const std::error_code error = check_executable(program);
    if (error) throw Failure{cannot_run(program, error.message())};
    return;
  }
  const char* const variable = std::getenv("PATH");
  for (std::string_view path = variable != nullptr ? variable : "/bin:/usr/bin";;) {
    const std::string folder{path.substr(0, path.find(':'))};
    if (!check_executable((folder.empty() ? "." : folder) + '/' + program)) return;
    if (folder.size() == path.size()) break;
    path.remove_prefix(folder.size() + 1);
  }
  const bool wants_shell = program.find_first_of(" |;<>") != std::string::npos;
  throw Failure{cannot_run(program, wants_shell ? "not found in PATH (no shell is used; try sh -c)"
                                                : "not found in PATH")};
}

}  // namespace muster::cli
