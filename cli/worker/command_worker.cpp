#include "cli/worker/command_worker.hpp"

#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/eventfd.h>

#include <mutex>
#include <system_error>

#include "actors/entropy.hpp"
#include "cli/tasks/worker_socket.hpp"
#include "cli/worker/command_output.hpp"
#include "cli/worker/programs.hpp"
#include "cli/worker/script.hpp"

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

/// The environment cannot hold a NUL, so a name that has one is passed as a log would show it.
std::string to_variable(const std::string& name) {
  return name.find('\0') == std::string::npos ? name : runtime::printable(name, name.size());
}

/// One run of the command. A single loop serves its three streams and accepts its subcommands.
class Run {
 public:
  Run(const CommandOptions& options, supervisors::Keeper& keeper, detail::Journal& journal)
      : options_(options), keeper_(keeper), journal_(journal) {
    if (!woken_) throw std::system_error{last_error()};
    if (const auto error = input_.open(Pipe::Flow::to_child)) throw std::system_error{error};
  }

  void start() {
    const runtime::Grant& grant = attempt_.grant();
    const std::string worker = fmt::format("{:x}", actors::draw_entropy());
    script_.emplace(journal_, log_, *options_.broker, listen_for_script(worker, grant.token()),
                    [this] { wake(); });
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
                        {"MUSTER_SERVER", options_.servers},
                        {worker_variable, worker}},
        .input = input_.theirs.get(),
        .output = streams_.output.theirs.get(),
        .errors = streams_.errors.theirs.get(),
    });
    if (error) throw std::system_error{error};
    processes_ = {keeper_.pid(), inode_of(input_.ours)};
    // Several threads read the errors. With this end of that pipe open, none of them closes it.
    for (Pipe* pipe : {&input_, &streams_.output}) pipe->theirs = {};
  }

  /// Settles the journal's run.
  void finish() {
    const std::stop_callback on_stop{attempt_.stop_token(), [this] { wake(); }};
    const std::stop_callback on_hurry{options_.hurry, [this] { wake(); }};
    while (serve_streams()) {
    }
    const ProcessExit exit = keeper_.wait();
    journal_.evict();  // A script that ends while it is warm has no say in its job's outcome.
    while (streams_.read_output()) {
    }
    journal_.settle(outcome(exit, log_.finish(exit)));
  }

 private:
  void wake() const { eventfd_write(woken_.get(), 1); }

  /// Waits for something to do and does it. Returns false once the command has ended.
  bool serve_streams() {
    enum Source : std::uint8_t { ended, woken, input, output, errors, subcommands };
    std::vector<pollfd> sources{{keeper_.ended_descriptor(), POLLIN},
                                {woken_.get(), POLLIN},
                                {input_.ours.get(), POLLOUT},
                                {streams_.overflowed() ? -1 : streams_.output.ours.get(), POLLIN},
                                {streams_.errors.ours.get(), POLLIN}};
    const std::optional<Steady::time_point> tend_at = script_->watch(sources);
    poll(sources.data(), sources.size(), millis_until(kill_at_ ? kill_at_ : tend_at));
    const auto has = [&sources](Source source) { return sources[source].revents != 0; };
    if (has(ended)) return false;
    if (eventfd_t wakes = 0; has(woken)) eventfd_read(woken_.get(), &wakes);
    if (!stopped_ && must_stop()) terminate();
    if (has(input)) input_.write_from(unsent_);
    if (has(output) && streams_.read_output() && streams_.overflowed()) keeper_.kill();
    if (has(errors)) log_.catch_up();
    script_->tend(std::span{sources}.subspan(subcommands), processes_);
    if (millis_until(kill_at_) == 0) {
      keeper_.kill();
      kill_at_.reset();
    }
    return true;
  }

  [[nodiscard]] bool must_stop() {
    return attempt_.stop_token().stop_requested() || options_.hurry.stop_requested() ||
           script_->should_stop();
  }

  void terminate() {
    keeper_.terminate();
    script_->note_stopped();
    stopped_ = true;
    kill_at_ = Steady::now() + time_until_kill();
  }

  [[nodiscard]] Millis time_until_kill() const {
    const auto reason = journal_.attempt()->stop_reason().value_or(
        options_.draining.stop_requested() ? StopReason::shutdown : StopReason::stale);
    if (reason == StopReason::shutdown) return time_to_clean_up;
    if (reason == StopReason::cancelled) return std::min(time_to_clean_up, options_.grace);
    // A job that is about to be another worker's, or already is, must not run here as well.
    return std::min(time_to_clean_up, attempt_.grant().lease / 20);
  }

  /// As `poll` takes it: -1 is never.
  [[nodiscard]] static int millis_until(std::optional<Steady::time_point> time) {
    if (!time) return -1;
    const Millis left = std::chrono::ceil<Millis>(*time - Steady::now());
    return static_cast<int>(std::max(left, 0ms).count());
  }

  actors::Outcome outcome(const ProcessExit& exit, std::string error) {
    // A command may answer SIGTERM with exit 0, but its work was cut short all the same.
    if (stopped_) return actors::Released{};
    if (was_stopped_with_worker(exit, options_.draining)) return actors::Released{};
    if (streams_.overflowed()) {
      return actors::Failed{fmt::format(
          "the command's output is larger than a result's limit of {} bytes", body_bytes)};
    }
    if (exit.succeeded()) return actors::Finished{std::move(streams_.result)};
    const bool crashed = exit.cause != ProcessExit::Cause::exited;
    // Another attempt would only be told again that the step has failed.
    if (const auto failed = script_->failed_step(); failed && !crashed)
      return actors::Failed{.error = failed->what(), .fatal = true, .steps = {failed->step()}};
    return actors::Failed{.error = std::move(error), .crashed = crashed};
  }

  const CommandOptions& options_;
  supervisors::Keeper& keeper_;
  detail::Journal& journal_;
  const actors::Attempt& attempt_ = journal_.first_attempt();
  Pipe input_;
  CommandOutput streams_;
  CommandLog log_{journal_, streams_};
  Descriptor woken_{eventfd(0, EFD_CLOEXEC)};
  std::string_view unsent_ = attempt_.grant().body;
  ProcessTree processes_;
  bool stopped_ = false;
  std::optional<Steady::time_point> kill_at_;
  std::optional<Script> script_;  ///< Last, since its threads use the rest.
};

}  // namespace

actors::Outcome CommandWorker::run(actors::Attempt& attempt) {
  // The pool says so too, but only once the stop has passed down its tree.
  const std::stop_callback on_drain{options_.draining, [&attempt] { attempt.drain(); }};
  return detail::Journal::serve(attempt, options_.tasks,
                                [this](detail::Journal& journal) { run_command(journal); });
}

void CommandWorker::run_command(detail::Journal& journal) {
  std::unique_lock lock{mutex_};
  auto keeper = idle_keeper_ ? std::move(idle_keeper_) : std::make_unique<supervisors::Keeper>();
  lock.unlock();
  std::optional<Run> run;
  try {
    run.emplace(options_, *keeper, journal).start();
  } catch (const std::system_error& failure) {
    run.reset();
    journal.settle(not_started(failure.code()));
  }
  if (run) run->finish();
  run.reset();
  lock.lock();
  if (!idle_keeper_) idle_keeper_ = std::move(keeper);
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

}  // namespace muster::cli
