#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

namespace muster::supervisors {

struct Command {
  /// The program, looked up in PATH unless it contains a '/', and its arguments. No shell reads it.
  std::vector<std::string> argv;
  /// Variables that are added to the owner's environment, or replace those in it.
  std::vector<std::pair<std::string, std::string>> environment;

  // The command gets copies of these descriptors and no others. The caller still closes its own.
  int input = -1;    ///< Its standard input; by default /dev/null.
  int output = -1;   ///< Its standard output; by default the owner's.
  int errors = -1;   ///< Its standard error; by default the owner's.
  int channel = -1;  ///< Its descriptor 3; by default closed.
};

/// The most that a command's arguments and added variables may take together.
inline constexpr std::size_t max_command_bytes = 2 << 20;

struct ProcessExit {
  enum class Cause {
    exited,       ///< `value` is the exit code.
    signalled,    ///< `value` is the signal.
    keeper_lost,  ///< The keeper was killed, and the command's process group after it.
  };

  Cause cause = Cause::exited;
  int value = 0;
  /// The keeper was sent SIGTERM or SIGINT while the command ran. No terminal or process group
  /// reaches it, so that was for every process of the service, and the command had it too.
  bool signalled_with_all = false;

  [[nodiscard]] bool succeeded() const { return cause == Cause::exited && value == 0; }
  /// "exit code 3" or "signal SIGSEGV".
  [[nodiscard]] std::string describe() const;

  bool operator==(const ProcessExit&) const = default;
};

/// Runs commands, one at a time, and leaves none of their descendants behind: not when the command
/// ends, not when this object is destroyed, and not when this program is killed with SIGKILL.
///
/// The work is done by a helper process, a second run of this program that is taken over before
/// `main`. It is started by the first `run`, and again if it has died. Commands inherit the working
/// directory and the environment, PATH included, that the program had at that moment.
///
/// One thread at a time may call `run` and `wait`. Any thread may call the rest.
class Keeper {
 public:
  Keeper();
  Keeper(const Keeper&) = delete;
  Keeper& operator=(const Keeper&) = delete;
  /// Kills whatever still runs, and returns when it is gone.
  ~Keeper();

  /// Starts `command` in a process group of its own, and returns once it has been executed or
  /// could not be. After a success, `wait` must come before the next `run`.
  [[nodiscard]] std::error_code run(const Command& command);

  /// Between `run` and `wait`, a descriptor that polls as readable once `wait` would not block.
  /// Do not read or close it.
  [[nodiscard]] int ended_descriptor() const;
  /// Blocks until the command has ended and all its descendants are killed and reaped.
  ProcessExit wait();

  /// Sends SIGTERM to the command's process group, if a command is running.
  void terminate();
  /// The same with SIGKILL.
  void kill();

  /// The command's process id between `run` and `wait`, or else 0.
  [[nodiscard]] int pid() const;

 private:
  class Connection;
  std::unique_ptr<Connection> connection_;
};

}  // namespace muster::supervisors
