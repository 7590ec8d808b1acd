#include "cli/worker/programs.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <condition_variable>
#include <csignal>
#include <mutex>

#include "cli/failure.hpp"
#include "runtime/model/text.hpp"
#include "supervisors/process/descriptor.hpp"

namespace muster::cli {
namespace {

using supervisors::last_error;
using supervisors::ProcessExit;

/// How much later than its command the worker may hear of a stop that was sent to both.
constexpr std::chrono::milliseconds stop_spread{500};

std::error_code check_executable(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || access(path.c_str(), X_OK) != 0) return last_error();
  return S_ISDIR(status.st_mode) ? make_error_code(std::errc::is_a_directory) : std::error_code{};
}

}  // namespace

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

std::string cannot_run(const std::string& program, const std::string& cause) {
  return fmt::format("cannot run '{}': {}", runtime::printable(program), cause);
}

/// A shell reports the signal that ended its command as 128 more.
bool was_told_to_stop(const ProcessExit& exit) {
  const int signal = exit.cause == ProcessExit::Cause::exited ? exit.value - 128 : exit.value;
  return exit.signalled_with_all || signal == SIGTERM || signal == SIGINT;
}

bool was_stopped_with_worker(const ProcessExit& exit, const std::stop_token& draining) {
  if (!was_told_to_stop(exit)) return false;
  std::mutex mutex;
  std::unique_lock lock{mutex};
  std::condition_variable_any{}.wait_for(lock, draining, stop_spread, [] { return false; });
  return draining.stop_requested();
}

}  // namespace muster::cli
