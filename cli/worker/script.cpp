#include "cli/worker/script.hpp"

#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include <algorithm>

#include "cli/tasks/messages.hpp"
#include "cli/tasks/worker_socket.hpp"
#include "runtime/model/encoding.hpp"

namespace muster::cli {
namespace {

using namespace std::chrono_literals;
using ScriptClock = std::chrono::steady_clock;

/// Each has a thread.
constexpr std::size_t most_subcommands = 1'000;
constexpr auto accept_pause = 100ms;

/// The processes are looked at again after a quarter of the time since the last change.
constexpr ScriptClock::duration shortest_look_pause = 1ms;
constexpr ScriptClock::duration longest_look_pause = 100ms;
/// A process that is no step, such as a tunnel in the background, holds up a wait no longer.
constexpr auto longest_settling = 5s;

bool has_input(int socket) {
  pollfd watched{socket, POLLIN, 0};
  return poll(&watched, 1, 0) > 0;
}

}  // namespace

Script::Script(detail::Journal& journal, CommandLog& log, actors::Broker& broker,
               supervisors::Descriptor listener, std::function<void()> wake)
    : journal_(journal),
      log_(log),
      broker_(broker),
      listener_(std::move(listener)),
      wake_(std::move(wake)) {}

Script::~Script() {
  std::unique_lock lock{mutex_};
  ended_ = true;
  for (Connection& connection : connections_) {
    abandon(connection);
    shutdown(connection.socket, SHUT_WR);
  }
  changed_.notify_all();
  lock.unlock();
  for (Connection& connection : connections_) connection.thread.join();
}

std::optional<Script::Time> Script::watch(std::vector<pollfd>& sources) {
  const Time now = ScriptClock::now();
  const std::lock_guard lock{mutex_};
  sources.push_back({now >= accept_at_ ? listener_.get() : -1, POLLIN});
  // With no events, it reports only that the process has gone.
  for (const Connection& each : connections_)
    sources.push_back({each.abandoned ? -1 : each.socket});

  std::optional<Time> next;
  const auto consider = [&next](Time time) { next = std::min(next.value_or(time), time); };
  if (now < accept_at_) consider(accept_at_);
  if (may_suspend()) consider(look_at_);
  if (stop_at_ && steps_ == 0 && !stopped_) consider(*stop_at_);
  return next;
}

void Script::tend(std::span<const pollfd> sources, const ProcessTree& processes) {
  std::unique_lock lock{mutex_};
  auto source = sources.begin() + 1;
  for (Connection& connection : connections_) {
    if (source++->revents == 0) continue;
    // A warm script must not run on without a lease, as after `timeout 1 muster await`.
    if (connection.state == Connection::State::may_wait) journal_.evict();
    abandon(connection);
  }
  connections_.remove_if([](const Connection& each) {
    return each.state == Connection::State::finished;  // Its thread takes the lock no more.
  });
  const bool looks = may_suspend() && ScriptClock::now() >= look_at_;
  lock.unlock();
  if (sources.front().revents != 0) accept_connections();
  if (looks) look_at(processes);
}

bool Script::should_stop() {
  const std::lock_guard lock{mutex_};
  return stop_at_ && steps_ == 0 && !stopped_ && ScriptClock::now() >= *stop_at_;
}

void Script::note_stopped() {
  const std::lock_guard lock{mutex_};
  stopped_ = true;
}

std::optional<StepFailed> Script::failed_step() {
  const std::lock_guard lock{mutex_};
  return top_.failed_step;
}

void Script::accept_connections() try {
  for (;;) {
    supervisors::Descriptor socket{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)};
    if (!socket && errno == EAGAIN) return;
    if (!socket) throw std::system_error{supervisors::last_error()};
    const std::optional<pid_t> process = peer_of_this_user(socket);
    if (!process) continue;
    if (connections_.size() >= most_subcommands) {
      const FromWorker refusal = from_worker::Refused{
          fmt::format("a script may run {} of these commands at once", most_subcommands)};
      detail::Channel{std::move(socket)}.send(runtime::encode(refusal));
      continue;
    }
    std::list<Connection> added;
    Connection& connection = added.emplace_back(std::move(socket), *process);
    connection.thread = std::jthread{[this, &connection] { serve(connection); }};
    const std::lock_guard lock{mutex_};
    connections_.splice(connections_.end(), added);
  }
} catch (const std::system_error& error) {
  spdlog::error("job={} has a command that cannot be served: {}", journal_.id(), error.what());
  accept_at_ = ScriptClock::now() + accept_pause;
}

void Script::look_at(const ProcessTree& processes) {
  std::vector<pid_t> blocked;
  for (const Connection& each : connections_) blocked.push_back(each.process);
  std::unique_lock lock{mutex_};
  const std::uint64_t changes = changes_;
  lock.unlock();
  const bool waits = processes.waits_for(blocked);
  lock.lock();
  if (changes != changes_) return;

  // Its process sleeps, but its request has yet to reach the journal.
  const auto is_coming = [](const Connection& each) {
    return each.state == Connection::State::working ||
           (each.state == Connection::State::idle && has_input(each.socket));
  };
  const Time now = ScriptClock::now();
  if (now >= changed_at_ + longest_settling ||
      (waits && !listener_.is_readable() && std::ranges::none_of(connections_, is_coming))) {
    busy_.reset();
  }
  look_at_ = now + std::clamp((now - changed_at_) / 4, shortest_look_pause, longest_look_pause);
}

void Script::set_state(Connection& connection, Connection::State state) {
  connection.state = state;
  if (!busy_) busy_.emplace(journal_);
  ++changes_;
  changed_at_ = ScriptClock::now();
  look_at_ = changed_at_ + shortest_look_pause;
  wake_();
}

void Script::abandon(Connection& connection) {
  if (std::exchange(connection.abandoned, true)) return;
  set_state(connection, connection.state);
  shutdown(connection.socket, SHUT_RD);
  if (connection.origin != nullptr) journal_.cancel(connection.group);
}

bool Script::may_suspend() const {
  return busy_ && std::ranges::any_of(connections_, [](const Connection& each) {
           return each.state == Connection::State::may_wait && !each.abandoned;
         });
}

}  // namespace muster::cli
