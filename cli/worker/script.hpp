#pragma once

// To its journal a script is a handler like any other, and each subcommand that it runs is a branch
// of that handler, on a thread of its own. This file keeps track of them, and script_call.cpp
// makes the calls.
//
// The journal suspends the task once every branch waits. But a script is at work between its
// subcommands too, and `a & b & wait` may have started only one of the two so far. So the script
// counts as busy from each change until its processes are seen to do nothing but wait.

#include <poll.h>

#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "actors/broker.hpp"
#include "api/process/channel.hpp"
#include "api/tasks/journal.hpp"
#include "cli/worker/command_log.hpp"
#include "cli/worker/process_tree.hpp"
#include "muster/error.hpp"

namespace muster::cli {

/// Serves the subcommands of one run of a job's command. Only the thread of that run uses it.
class Script {
 public:
  using Time = std::chrono::steady_clock::time_point;

  /// `wake` is called, on any thread, when there is new cause to `tend` it.
  Script(detail::Journal& journal, CommandLog& log, actors::Broker& broker,
         supervisors::Descriptor listener, std::function<void()> wake);
  Script(const Script&) = delete;
  Script& operator=(const Script&) = delete;
  /// The command must have ended.
  ~Script();

  /// Appends what `poll` should watch. Returns the time by which to `tend` it in any case.
  std::optional<Time> watch(std::vector<pollfd>& sources);
  /// `sources` are those that `watch` has appended.
  void tend(std::span<const pollfd> sources, const ProcessTree& processes);

  /// Whether the run is over, and the command must be stopped now.
  [[nodiscard]] bool should_stop();
  void note_stopped();
  /// The step without attempts left that the script has met, if it has taken none since.
  [[nodiscard]] std::optional<StepFailed> failed_step();

 private:
  class Call;
  struct Connection;

  /// What runs subcommands: the script itself, or the command of one of its steps.
  struct Origin {
    std::string step;
    Connection* connection = nullptr;  ///< Of that step.
    detail::Frame* frame = nullptr;
    std::vector<Connection*> calls;
    /// While it has calls, they and the processes say whether it is busy.
    std::optional<detail::Journal::Idle> idle;
    std::optional<StepFailed> failed_step;
  };

  /// To one subcommand.
  struct Connection {
    enum class State : std::uint8_t { idle, working, may_wait, runs_command, finished };

    Connection(supervisors::Descriptor accepted, pid_t peer)
        : socket(accepted.get()), channel(std::move(accepted)), process(peer) {}

    const int socket;
    const detail::Channel channel;
    const pid_t process;
    State state = State::idle;
    Origin* origin = nullptr;  ///< Of the call that is under way.
    detail::Journal::Group group;
    bool abandoned = false;  ///< Its process has gone, or the step around it has ended.
    std::jthread thread;     ///< Last, so that it is joined first.
  };

  void accept_connections();
  /// On the connection's thread. It is in script_call.cpp.
  void serve(Connection& connection);
  void look_at(const ProcessTree& processes);

  // These need the lock.

  void set_state(Connection& connection, Connection::State state);
  void abandon(Connection& connection);
  [[nodiscard]] bool may_suspend() const;

  detail::Journal& journal_;
  CommandLog& log_;
  actors::Broker& broker_;
  const supervisors::Descriptor listener_;
  const std::function<void()> wake_;
  Time accept_at_;  ///< After a shortage of descriptors.

  std::mutex mutex_;
  std::condition_variable changed_;
  Origin top_;
  std::vector<Origin*> commands_;      ///< Of the steps that are running.
  std::size_t steps_ = 0;              ///< Those, and the ones that are being recorded or wait.
  std::set<std::string> checkpoints_;  ///< That it has read or written.
  std::set<std::string> joins_;        ///< Of all its children, since it last started one.

  std::optional<detail::Journal::Busy> busy_{std::in_place, journal_};
  std::uint64_t changes_ = 0;
  Time changed_at_;
  Time look_at_;

  std::optional<Time> stop_at_;  ///< Set once the journal has interrupted a call.
  bool stopped_ = false;
  bool ended_ = false;

  std::list<Connection> connections_;  ///< Only the run's thread adds and removes them.
};

}  // namespace muster::cli
