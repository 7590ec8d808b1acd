// Turns a subcommand's request into calls of the journal. cli/tasks/task_at_worker.cpp is the other
// end, and cli/tasks/messages.hpp says what passes between them.

#include <sys/socket.h>

#include <algorithm>

#include "api/tasks/children.hpp"
#include "api/tasks/errors.hpp"
#include "api/tasks/steps.hpp"
#include "cli/tasks/messages.hpp"
#include "cli/worker/script.hpp"
#include "muster/batch.hpp"
#include "runtime/model/encoding.hpp"

namespace muster::cli {
namespace {

using runtime::StepEntry;

/// How long a script has to end by itself once a wait has exited with 75.
constexpr std::chrono::milliseconds time_to_end{500};

/// The step's command has not exited with 0.
struct CommandFailed : std::runtime_error {
  using runtime_error::runtime_error;
};

/// Nothing if the subcommand has gone, or is not one that this worker understands.
std::optional<ToWorker> receive_from(const detail::Channel& channel) {
  const std::optional<std::string> bytes = channel.receive();
  return bytes ? runtime::decode<ToWorker>(*bytes) : std::nullopt;
}

/// Runs a function at the end of its scope.
template <class Function>
class AtEnd {
 public:
  explicit AtEnd(Function function) : function_(std::move(function)) {}
  AtEnd(const AtEnd&) = delete;
  AtEnd& operator=(const AtEnd&) = delete;
  ~AtEnd() { function_(); }

 private:
  Function function_;
};

}  // namespace

/// One request, on its connection's thread.
class Script::Call {
 public:
  Call(Script& script, Connection& connection, to_worker::Request request)
      : script_(script),
        journal_(script.journal_),
        connection_(connection),
        request_(std::move(request)) {}

  /// False if the connection is of no further use.
  bool serve() {
    script_.log_.catch_up();
    enter();
    bool interrupted = false;
    try {
      call_journal();
    } catch (const Interrupted&) {
      interrupted = true;
    } catch (const std::exception& error) {
      send(from_worker::Refused{error.what()});
    }
    const bool ends_run = leave(interrupted);
    if (ends_run) tell_that_run_is_over();
    return !interrupted;
  }

 private:
  using State = Connection::State;

  template <class... Kinds>
  [[nodiscard]] bool is() const {
    return (std::holds_alternative<Kinds>(request_.call) || ...);
  }

  void enter() {
    const std::lock_guard lock{script_.mutex_};
    const auto command = std::ranges::find(script_.commands_, request_.within, &Origin::step);
    origin_ = command != script_.commands_.end() ? *command : &script_.top_;
    connection_.origin = origin_;
    connection_.group = {.unfinished = 1, .failed = connection_.abandoned};
    origin_->calls.push_back(&connection_);
    if (origin_ != &script_.top_ && !origin_->idle) origin_->idle.emplace(journal_);
    if (is<to_worker::RunStep>()) ++script_.steps_;
    is_late_ = script_.stop_at_.has_value();
    came_after_stop_ = script_.stopped_;
    // The script has dealt with a step that failed, if it goes on to another.
    if (is<to_worker::RunStep, runtime::WaitFor, runtime::Spawn, runtime::Join,
           runtime::MapItems>())
      origin_->failed_step.reset();
    if (is<runtime::Spawn>()) script_.joins_.clear();
  }

  void call_journal() {
    detail::Frame frame{journal_, detail::Frame::Kind::branch, origin_->frame};
    frame.group_failed = &connection_.group.failed;
    const auto answer = [this] {
      StepEntry entry = std::visit([this](auto& call) { return make(call); }, request_.call);
      set_state(State::working);
      send(from_worker::Done{std::move(entry)});
    };
    // A step that is left to end may still say how it is doing.
    const bool only_reports = is<to_worker::SetProgress, to_worker::WriteItems>();
    // The journal would take this for a branch that came too late, and wake the task for it.
    if (is_late_ && !(only_reports && origin_ != &script_.top_)) throw Interrupted{};
    if (only_reports) return answer();

    journal_.begin_group(connection_.group);
    journal_.begin_branch(frame.branch());
    const AtEnd end{[&] {
      set_state(State::working);  // The script is busy again before the branch ceases to be.
      journal_.end_branch(connection_.group, &frame, false);
    }};
    answer();
  }

  /// Returns whether the run is over. An interrupted call may also just have been abandoned.
  bool leave(bool interrupted) {
    const std::lock_guard lock{script_.mutex_};
    const bool ends_run = interrupted && (script_.stop_at_ || !is_abandoned());
    if (ends_run) {
      const Time now = std::chrono::steady_clock::now();
      const Time stop_at = is<to_worker::RunStep>() ? now : now + time_to_end;
      script_.stop_at_ = std::min(script_.stop_at_.value_or(stop_at), stop_at);
      // The step around it is cut short, whatever its command makes of that.
      if (origin_->connection != nullptr) shutdown(origin_->connection->socket, SHUT_RD);
    }
    script_.set_state(connection_, State::idle);
    connection_.origin = nullptr;
    std::erase(origin_->calls, &connection_);
    if (origin_->calls.empty()) origin_->idle.reset();
    if (is<to_worker::RunStep>()) --script_.steps_;
    script_.changed_.notify_all();
    return ends_run;
  }

  /// Needs the lock.
  [[nodiscard]] bool is_abandoned() const {
    for (const Connection* each = &connection_; each != nullptr; each = each->origin->connection) {
      if (each->abandoned) return true;
    }
    return false;
  }

  /// A wait exits with 75, but only once the steps beside it are recorded, since the script may end
  /// at that. A step does not return at all, so that `|| fallback` does not take it for a failure.
  void tell_that_run_is_over() {
    const bool returns = came_after_stop_ || (!is<to_worker::RunStep>() && request_.within.empty());
    std::unique_lock lock{script_.mutex_};
    script_.changed_.wait(lock, [&] { return script_.ended_ || (returns && script_.steps_ == 0); });
    lock.unlock();
    send(from_worker::Interrupted{});
  }

  StepEntry make(const to_worker::RunStep& step) try {
    const detail::StepPolicy policy{step.attempts, step.backoff_min, step.backoff_max};
    const State between_runs = step.attempts ? State::may_wait : State::working;
    set_state(between_runs);
    std::string value = detail::run_step(journal_, request_.name, policy, [&] {
      const AtEnd end{[&] { set_state(between_runs); }};
      return run_command();
    });
    return {.state = StepEntry::State::done, .value = std::move(value)};
  } catch (const CommandFailed&) {
    return {.state = StepEntry::State::open};
  } catch (const StepFailed& failed) {
    const std::lock_guard lock{script_.mutex_};
    origin_->failed_step = failed;
    return {.state = StepEntry::State::failed, .value = failed.error()};
  }

  /// A step's action.
  std::string run_command() {
    // Only a new run of the script can give the command its input again.
    if (!can_repeat_) journal_.release();
    Origin command{request_.name, &connection_, detail::Frame::current(journal_)};
    std::optional<to_worker::CommandEnded> ended = await_command(command);
    if (!ended) throw Interrupted{};
    if (ended->error.empty()) return std::move(ended->output);
    if (command.failed_step) throw StepFailed{*command.failed_step};
    can_repeat_ = ended->can_repeat;
    throw CommandFailed{ended->error};
  }

  /// Nothing if it is cut short.
  std::optional<to_worker::CommandEnded> await_command(Origin& command) {
    {
      const std::lock_guard lock{script_.mutex_};
      script_.commands_.push_back(&command);
      script_.set_state(connection_, State::runs_command);
    }
    const AtEnd end{[&] { forget(command); }};
    CommandLog::OfStep log{script_.log_};
    send(from_worker::RunCommand{script_.log_.pipe_inode()});
    std::optional<ToWorker> message;
    while ((message = receive_from(connection_.channel)) &&
           std::holds_alternative<to_worker::Errors>(*message)) {
      log.add(std::get<to_worker::Errors>(*message).bytes);
    }
    log.finish();
    if (message) return std::get<to_worker::CommandEnded>(std::move(*message));
    const std::lock_guard lock{script_.mutex_};
    script_.abandon(connection_);
    return std::nullopt;
  }

  /// Ends the calls that a step's command has left behind, since they refer to its frame.
  void forget(Origin& command) {
    std::unique_lock lock{script_.mutex_};
    std::erase(script_.commands_, &command);
    for (Connection* left : command.calls) script_.abandon(*left);
    script_.changed_.wait(lock, [&] { return command.calls.empty(); });
  }

  StepEntry make(runtime::WaitFor& wait) {
    set_state(State::may_wait);
    return detail::wait_for(journal_, std::move(wait));
  }

  StepEntry make(const to_worker::ReadCheckpoint& /*read*/) {
    if (note(script_.checkpoints_)) return recorded_checkpoint();
    runtime::Reply reply = journal_.ask({runtime::GetStep{.name = request_.name}}).front();
    auto* value = std::get_if<runtime::StepValue>(&reply);
    return value != nullptr ? StepEntry{.value = std::move(value->bytes)} : StepEntry{};
  }

  StepEntry make(runtime::SetStep& checkpoint) {
    detail::require_valid(runtime::Step{token(), request_.name, checkpoint});
    // To write it again would move the replay's position past lines that are logged already.
    const bool is_replayed =
        note(script_.checkpoints_) && recorded_checkpoint().value == checkpoint.value;
    if (checkpoint.progress) journal_.set_progress(*checkpoint.progress);
    if (is_replayed) return {};
    journal_.record_checkpoint(request_.name, std::move(checkpoint.value),
                               *detail::Frame::current(journal_));
    if (origin_ == &script_.top_ && journal_.is_draining()) journal_.release();
    return {};
  }

  /// The journal gives it only once.
  StepEntry recorded_checkpoint() {
    return journal_.find(request_.name, StepEntry::Kind::checkpoint).value_or(StepEntry{});
  }

  StepEntry make(const to_worker::SetProgress& progress) {
    // It would ride in the next exchange or heartbeat, but the script may end before either.
    if (journal_.set_progress(progress.text)) {
      script_.broker_.ask(runtime::Command{runtime::Heartbeat{
          .job = token(),
          .progress = std::string{runtime::clip(progress.text, runtime::limits::progress_bytes)}}});
    }
    return {};
  }

  StepEntry make(to_worker::WriteItems& write) {
    for (std::string& item : write.items) journal_.write(request_.name, std::move(item));
    return {};
  }

  StepEntry make(runtime::Spawn& spawn) {
    return {.value = detail::spawn_child(journal_, request_.name, std::move(spawn))};
  }

  StepEntry make(runtime::Undo& undo) {
    detail::add_undo(journal_, request_.name, std::move(undo.job));
    return {};
  }

  StepEntry make(runtime::Join& join) {
    // With no child started since, a second join of that name skips nothing. It only reads again.
    if (!join.any && has_noted(script_.joins_)) return join_again(join);
    set_state(State::may_wait);
    detail::join_children(journal_, request_.name, join.any, add_to_page());
    if (!join.any) note(script_.joins_);
    send_page();
    return {};
  }

  StepEntry join_again(runtime::Join& join) {
    for (;;) {
      page_ = std::get<runtime::Joined>(
          journal_.ask({runtime::Step{.name = request_.name, .action = join}}).front());
      if (page_.children.empty()) return {};
      join.skip += static_cast<std::uint32_t>(page_.children.size());
      send_page();
    }
  }

  StepEntry make(const runtime::MapItems& pattern) {
    const auto list = [this](const detail::AddItem& add) {
      for (auto items = next_items(); !items.empty(); items = next_items()) {
        for (runtime::MapItems::Item& item : items) add(std::move(item.body));
      }
    };
    set_state(State::may_wait);
    detail::map_children(journal_, request_.name, pattern, list, add_to_page());
    send_page();
    return {};
  }

  std::vector<runtime::MapItems::Item> next_items() {
    send(from_worker::NextItems{});
    if (auto message = receive_from(connection_.channel))
      return std::get<runtime::MapItems>(std::move(*message)).items;
    const std::lock_guard lock{script_.mutex_};
    script_.abandon(connection_);
    throw Interrupted{};
  }

  detail::VisitChild add_to_page() {
    return [this](runtime::ChildOutcome child) {
      page_bytes_ += child.text.size();
      page_.children.push_back(std::move(child));
      if (detail::is_full_batch(page_.children.size(), page_bytes_)) send_page();
    };
  }

  void send_page() {
    set_state(State::working);
    send(std::exchange(page_, {}));
    page_bytes_ = 0;
  }

  /// Adds the request's name to some of the script's. False if it was there.
  bool note(std::set<std::string>& names) {
    const std::lock_guard lock{script_.mutex_};
    return names.insert(request_.name).second;
  }

  bool has_noted(const std::set<std::string>& names) {
    const std::lock_guard lock{script_.mutex_};
    return names.contains(request_.name);
  }

  void set_state(State state) {
    const std::lock_guard lock{script_.mutex_};
    script_.set_state(connection_, state);
  }

  /// If the subcommand has gone, the run's thread sees that.
  void send(const FromWorker& message) { connection_.channel.send(runtime::encode(message)); }

  [[nodiscard]] runtime::JobRef token() const { return journal_.attempt()->grant().token(); }

  Script& script_;
  detail::Journal& journal_;
  Connection& connection_;
  to_worker::Request request_;
  Origin* origin_ = nullptr;
  bool is_late_ = false;  ///< The run was over when it came.
  bool came_after_stop_ = false;
  bool can_repeat_ = true;
  runtime::Joined page_;
  std::size_t page_bytes_ = 0;
};

void Script::serve(Connection& connection) {
  const auto enter = [&](Connection::State state) {
    const std::lock_guard lock{mutex_};
    set_state(connection, state);
  };
  for (bool goes_on = true; goes_on;) {
    // The request stays in the socket until the state shows it.
    pollfd request_comes{connection.socket, POLLIN, 0};
    TEMP_FAILURE_RETRY(poll(&request_comes, 1, -1));
    enter(Connection::State::working);
    std::optional<ToWorker> message = receive_from(connection.channel);
    auto* request = message ? std::get_if<to_worker::Request>(&*message) : nullptr;
    goes_on = request != nullptr && Call{*this, connection, std::move(*request)}.serve();
  }
  enter(Connection::State::finished);
}

}  // namespace muster::cli
