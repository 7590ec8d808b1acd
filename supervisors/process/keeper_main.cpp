// The keeper process. It is a subreaper: a descendant whose parent dies becomes the keeper's child,
// whatever process group or session it has moved to. So killing its own children until it has none
// reaches every descendant, and never a stranger, since a child's pid is not reused before its
// parent has reaped it.
//
// This runs before `main` and before the program's static constructors, and must not need them.

#include "supervisors/process/keeper_main.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdlib>
#include <cstring>

#include "supervisors/process/spawn.hpp"

namespace muster::supervisors {
namespace {

using protocol::Type;

/// 0 if the process has gone.
pid_t parent_of(pid_t pid) {
  const std::string path = "/proc/" + std::to_string(pid) + "/stat";
  const Descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  std::array<char, 256> line{};
  if (!file || ::read(file.get(), line.data(), line.size() - 1) <= 0) return 0;
  // "PID (NAME) STATE PARENT ...", where NAME may hold any character.
  const char* name_end = std::strrchr(line.data(), ')');
  return name_end ? static_cast<pid_t>(std::strtol(name_end + std::strlen(") S"), nullptr, 10)) : 0;
}

/// Kills this process's children, and lists those that it was allowed to.
std::vector<pid_t> kill_children() {
  std::vector<pid_t> killed;
  DIR* processes = ::opendir("/proc");
  if (processes == nullptr) return killed;
  const pid_t self = ::getpid();
  while (const dirent* entry = ::readdir(processes)) {
    const auto pid = static_cast<pid_t>(std::strtol(entry->d_name, nullptr, 10));
    if (pid <= 0 || parent_of(pid) != self) continue;
    // A signal to a whole group cannot be outrun by forking.
    if (const pid_t group = ::getpgid(pid); group > 1 && group != self) ::kill(-group, SIGKILL);
    if (::kill(pid, SIGKILL) == 0) killed.push_back(pid);
  }
  ::closedir(processes);
  return killed;
}

/// Reaps the children that have ended, and says whether any other is left.
bool has_live_children() {
  pid_t reaped = 0;
  while ((reaped = ::waitpid(-1, nullptr, WNOHANG)) > 0) {
  }
  return reaped == 0;
}

/// After most commands nothing is left, and this is one system call.
void end_descendants() {
  while (has_live_children()) {
    const std::vector<pid_t> killed = kill_children();
    // What remains runs as another user. Waiting for it could take for ever.
    if (killed.empty()) return;
    for (const pid_t pid : killed) ::waitpid(pid, nullptr, 0);
  }
}

/// Whether the keeper has been sent SIGTERM or SIGINT since the last call. Both are blocked.
bool take_stop_signals() {
  sigset_t stops;
  ::sigemptyset(&stops);
  ::sigaddset(&stops, SIGTERM);
  ::sigaddset(&stops, SIGINT);
  const timespec at_once{};
  bool any = false;
  while (::sigtimedwait(&stops, nullptr, &at_once) > 0) any = true;
  return any;
}

class KeeperProcess {
 public:
  /// Returns when the owner has gone.
  void serve() {
    sigset_t child_signal;
    ::sigemptyset(&child_signal);
    ::sigaddset(&child_signal, SIGCHLD);
    const Descriptor child_ended{::signalfd(-1, &child_signal, SFD_CLOEXEC)};
    if (!child_ended) return;
    // The socket closes with the owner, unless a fork of the owner has a copy; this covers that.
    const Descriptor owner_ended{static_cast<int>(::syscall(SYS_pidfd_open, ::getppid(), 0))};

    std::array<pollfd, 3> watched{{{protocol::keeper_socket, POLLIN, 0},
                                   {child_ended.get(), POLLIN, 0},
                                   {owner_ended.get(), POLLIN, 0}}};
    const auto& [request, child, owner] = watched;
    while (TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), -1)) > 0) {
      if (owner.revents != 0) return;
      if (request.revents != 0 && !serve_request()) return;
      signalfd_siginfo ignored{};
      if (child.revents != 0 && ::read(child.fd, &ignored, sizeof ignored) > 0) reap();
    }
  }

 private:
  bool serve_request() {
    auto received = protocol::receive(protocol::keeper_socket);
    if (!received) return false;
    if (received->message.type == Type::run) {
      run(std::move(*received));
    } else if (command_ != 0) {
      signal_command(received->message.value);
    }
    return true;
  }

  void run(protocol::Received request) {
    const auto& strings = request.message.strings;
    const auto variables = strings.begin() + request.message.value;
    auto& [input, output, errors, channel] = request.descriptors;
    take_stop_signals();
    const Spawned spawned =
        spawn({.program = strings.front(),
               .argv = {strings.begin(), variables},
               .variables = {variables, strings.end()},
               .descriptors = {input.get(), output.get(), errors.get(), channel.get()}});
    // A copy kept here would hide the end of a pipe from the other side.
    request.descriptors = {};
    command_ = spawned.pid;
    spawned.error ? report(Type::refused, spawned.error.value()) : report(Type::started, command_);
  }

  void signal_command(int number) const {
    ::kill(-command_, number);
    if (::getpgid(command_) != command_) ::kill(command_, number);
  }

  /// Reaps orphans as they end. If the command is among them, ends the rest and reports.
  void reap() {
    siginfo_t ended{};
    while (::waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid != 0) {
      const bool is_command = ended.si_pid == command_;
      // While the command is a zombie, its group's number cannot pass to another process.
      if (is_command) ::kill(-command_, SIGKILL);
      ::waitpid(ended.si_pid, nullptr, 0);
      if (!is_command) continue;
      command_ = 0;
      end_descendants();
      report(ended.si_code == CLD_EXITED ? Type::exited : Type::signalled,
             ended.si_status | (take_stop_signals() ? protocol::with_all : 0));
    }
  }

  // If the owner has gone, the next poll says so.
  static void report(Type type, int value) {
    (void)protocol::send(protocol::keeper_socket, {type, value});
  }

  pid_t command_ = 0;
};

}  // namespace

void keeper_main() {
  // A service manager sends SIGTERM to every process at once. The keeper must outlast its owner.
  sigset_t all;
  ::sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, nullptr);
  ::prctl(PR_SET_NAME, "process-keeper");
  if (::prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) ::_exit(EXIT_FAILURE);

  KeeperProcess{}.serve();
  end_descendants();
  ::_exit(EXIT_SUCCESS);
}

}  // namespace muster::supervisors
