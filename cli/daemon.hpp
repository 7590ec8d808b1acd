#pragma once

// What the two commands that run until they are stopped, `serve` and `work`, have in common.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <thread>

#include "cli/arguments/values.hpp"
#include "supervisors/process/descriptor.hpp"

namespace muster::cli {

/// Sends the log to standard error: lines for people, or a JSON object a line. A thread of its own
/// writes it, so flush the logger before ending the process otherwise than by `exit`.
void start_log(LogLevel level, bool json = false);
/// Puts a line behind those of the log, as it is. Returns false if no log has been started.
bool append_to_log(const std::string& line);

/// Raises the soft limit on open files, often 1,024, to `wanted` or as far as the hard one allows.
void raise_open_file_limit(std::size_t wanted = SIZE_MAX);

/// A function that replaces this process with a new run of the same command line, under the same
/// process id. Any thread may call it, and it returns only if that fails.
std::function<void()> process_restarter();

/// Receives SIGTERM and SIGINT. Make it before any thread, since threads inherit its signal mask.
class StopSignals {
 public:
  StopSignals();

  /// Blocks until a signal comes, and returns true; or until `interrupt`, and returns false. One
  /// that a wrapper passes on, after it was sent to both, does not count again.
  bool wait();
  /// From any thread. It ends the `wait` that is under way, or else the next.
  void interrupt();

 private:
  supervisors::Descriptor signals_;
  supervisors::Descriptor interruptions_;
  std::uint32_t last_sender_ = 0;
  std::chrono::steady_clock::time_point echo_until_;
};

/// Calls a function at each SIGHUP, on a thread of its own. Make it before any other thread.
class OnHangUp {
 public:
  explicit OnHangUp(std::function<void()> action);
  ~OnHangUp();

 private:
  std::jthread listener_;
};

}  // namespace muster::cli
