// The owner's side of a keeper.

#include "muster/supervisors/keeper.hpp"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <mutex>

#include "supervisors/process/keeper_main.hpp"
#include "supervisors/process/pipe.hpp"
#include "supervisors/process/spawn.hpp"

namespace muster::supervisors {
namespace {

using protocol::Type;

// It is in this file so that every program that uses a `Keeper` links it. `secure_getenv` keeps a
// set-user-id program from running commands for whoever sets the marker.
[[gnu::constructor(101)]] void become_keeper_if_asked() {
  if (::secure_getenv(protocol::marker) == nullptr) return;
  ::unsetenv(protocol::marker);
  keeper_main();
}

std::error_code check(const protocol::Message& run, const Command& command) {
  const auto invalid = std::make_error_code(std::errc::invalid_argument);
  if (command.argv.empty()) return invalid;
  for (const auto& [name, value] : command.environment) {
    if (name.empty() || name.find('=') != name.npos) return invalid;
  }
  std::size_t bytes = 0;
  for (const std::string& text : run.strings) {
    if (text.find('\0') != text.npos) return invalid;
    bytes += text.size() + 1;
  }
  return bytes > max_command_bytes ? std::make_error_code(std::errc::argument_list_too_long)
                                   : std::error_code{};
}

/// `chosen`, or else this program's `standard` stream. If that was closed, its number may have gone
/// to some other file, which is known by being close-on-exec.
int or_inherited(int chosen, int standard) {
  return chosen >= 0 || ::fcntl(standard, F_GETFD) != 0 ? chosen : standard;
}

/// A program that was started as `ld.so PROGRAM` has the loader as its /proc/self/exe, and the
/// loader must be told the program again. The kernel has then loaded no interpreter.
std::vector<std::string> keeper_argv() {
  std::vector<std::string> words{"process-keeper"};
  if (::getauxval(AT_BASE) != 0) return words;
  if (const auto own = own_argv(); own.size() > 1) words.push_back(own[1]);
  return words;
}

}  // namespace

class Keeper::Connection {
 public:
  ~Connection() { close(); }

  std::error_code run(const protocol::Message& request,
                      const std::array<int, protocol::descriptor_count>& descriptors) {
    const std::lock_guard lock{mutex_};
    if (command_ != 0) return std::make_error_code(std::errc::operation_in_progress);
    // An idle keeper says nothing, so something to read means that it has died.
    if (!socket_ || socket_.is_readable()) {
      if (const auto error = open()) return error;
    }
    if (const auto error = protocol::send(socket_.get(), request, descriptors)) {
      close();
      return error;
    }
    const auto answer = protocol::receive(socket_.get());
    // No second try: the command may have been started.
    if (!answer) return std::make_error_code(std::errc::owner_dead);
    if (answer->message.type == Type::refused)
      return {answer->message.value, std::generic_category()};
    command_ = answer->message.value;
    return {};
  }

  ProcessExit wait() {
    if (pid() == 0) return last_exit_;
    // Without the lock, so that others can send signals meanwhile.
    const auto report = protocol::receive(socket_.get());
    const std::lock_guard lock{mutex_};
    if (report) {
      const bool exited = report->message.type == Type::exited;
      last_exit_ = {exited ? ProcessExit::Cause::exited : ProcessExit::Cause::signalled,
                    report->message.value & ~protocol::with_all,
                    (report->message.value & protocol::with_all) != 0};
      command_ = 0;
    } else {
      last_exit_ = {ProcessExit::Cause::keeper_lost};
      close();
    }
    return last_exit_;
  }

  void signal(int number) {
    const std::lock_guard lock{mutex_};
    // If the keeper has died, `wait` deals with it.
    if (command_ != 0) (void)protocol::send(socket_.get(), {Type::signal, number});
  }

  [[nodiscard]] int descriptor() const {
    const std::lock_guard lock{mutex_};
    return socket_.get();
  }

  [[nodiscard]] pid_t pid() const {
    const std::lock_guard lock{mutex_};
    return command_;
  }

 private:
  std::error_code open() {
    close();
    Pipe pipe;
    if (const auto error = pipe.open(Pipe::Flow::both_ways)) return error;
    const Descriptor far_end{
        ::fcntl(pipe.theirs.get(), F_DUPFD_CLOEXEC, protocol::descriptor_count)};
    if (!far_end) return last_error();

    // In a session of its own, neither Ctrl-C nor a kill of the owner's process group reaches it.
    const Spawned spawned = spawn({.program = "/proc/self/exe",
                                   .argv = keeper_argv(),
                                   .variables = {std::string{protocol::marker} + "=1"},
                                   .descriptors = {-1, -1, -1, far_end.get()},
                                   .isolation = Isolation::session});
    if (spawned.error) return spawned.error;
    keeper_ = spawned.pid;
    socket_ = std::move(pipe.ours);
    return {};
  }

  void close() {
    if (keeper_ == 0) return;
    ::shutdown(socket_.get(), SHUT_RDWR);
    socket_ = {};
    int status = SIGKILL;  // Stays if this program ignores SIGCHLD, and so cannot learn it.
    TEMP_FAILURE_RETRY(::waitpid(keeper_, &status, 0));
    // A keeper that was killed has left its command to us. The group is all that we know of it.
    if (command_ != 0 && WIFSIGNALED(status)) ::kill(-command_, SIGKILL);
    keeper_ = 0;
    command_ = 0;
  }

  mutable std::mutex mutex_;
  Descriptor socket_;
  pid_t keeper_ = 0;
  pid_t command_ = 0;
  ProcessExit last_exit_;
};

Keeper::Keeper() : connection_(std::make_unique<Connection>()) {}
Keeper::~Keeper() = default;

std::error_code Keeper::run(const Command& command) {
  protocol::Message request{Type::run, static_cast<std::int32_t>(command.argv.size()),
                            command.argv};
  for (const auto& [name, value] : command.environment) {
    request.strings.emplace_back(name).append("=").append(value);
  }
  if (const auto error = check(request, command)) return error;
  return connection_->run(request, {command.input, or_inherited(command.output, STDOUT_FILENO),
                                    or_inherited(command.errors, STDERR_FILENO), command.channel});
}

int Keeper::ended_descriptor() const { return connection_->descriptor(); }
ProcessExit Keeper::wait() { return connection_->wait(); }
void Keeper::terminate() { connection_->signal(SIGTERM); }
void Keeper::kill() { connection_->signal(SIGKILL); }
int Keeper::pid() const { return connection_->pid(); }

std::string ProcessExit::describe() const {
  switch (cause) {
    case Cause::exited: return "exit code " + std::to_string(value);
    case Cause::signalled: {
      const char* name = ::sigabbrev_np(value);
      return name ? std::string{"signal SIG"} + name : "signal " + std::to_string(value);
    }
    case Cause::keeper_lost: return "its keeper process was killed";
  }
  return "unknown";
}

}  // namespace muster::supervisors
