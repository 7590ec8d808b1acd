// A task whose journal `muster work` keeps. cli/worker/script_call.cpp is the other end.

#include <sys/stat.h>

#include "api/process/channel.hpp"
#include "cli/failure.hpp"
#include "cli/tasks/input_mark.hpp"
#include "cli/tasks/messages.hpp"
#include "cli/tasks/task.hpp"
#include "cli/tasks/worker_socket.hpp"
#include "runtime/model/encoding.hpp"

namespace muster::cli {
namespace {

/// False if the script has sent this command's standard error somewhere else.
bool errors_go_to(std::uint64_t pipe_inode) {
  struct stat status {};
  return fstat(STDERR_FILENO, &status) == 0 && S_ISFIFO(status.st_mode) &&
         status.st_ino == pipe_inode;
}

class TaskAtWorker final : public Task {
 public:
  TaskAtWorker(supervisors::Descriptor socket, const runtime::JobRef& token)
      : channel_(std::move(socket)), token_(token) {}

  StepOutcome step(const Step& step) override {
    const runtime::JobOptions& retries = step.retries;
    request(step.name,
            to_worker::RunStep{retries.attempts, retries.backoff_min, retries.backoff_max});
    StepOutcome outcome;
    FromWorker message = receive();
    for (; std::holds_alternative<from_worker::RunCommand>(message); message = receive()) {
      outcome = run_command(step, std::get<from_worker::RunCommand>(message));
      if (outcome.interrupted) return outcome;
    }
    runtime::StepEntry entry = std::get<from_worker::Done>(std::move(message)).entry;
    if (entry.state == runtime::StepEntry::State::open) return outcome;
    std::string value = std::move(entry.value).value_or("");
    if (entry.state == runtime::StepEntry::State::done) return {.output = std::move(value)};
    // A replay has only the error, and the script must see the same each time.
    return {.code = exit_code_in(value)};
  }

  runtime::StepEntry wait(runtime::WaitFor wait) override { return ask(wait.name, wait); }

  std::optional<std::string> read_checkpoint(const std::string& name) override {
    return ask(name, to_worker::ReadCheckpoint{}).value;
  }

  void checkpoint(const std::string& name, runtime::SetStep value) override {
    ask(name, std::move(value));
  }

  void progress(const std::string& text) override { ask("", to_worker::SetProgress{text}); }

  void write(const std::string& stream, std::vector<std::string> items) override {
    ask(stream, to_worker::WriteItems{std::move(items)});
  }

  std::string spawn(const std::string& name, runtime::Spawn child) override {
    return ask(name, std::move(child)).value.value_or("");
  }

  void undo(const std::string& name, runtime::NewJob job) override {
    ask(name, runtime::Undo{std::move(job)});
  }

  void join(const std::string& name, bool any, const VisitChildren& visit) override {
    request(name, runtime::Join{.any = any});
    visit_pages(receive(), visit);
  }

  void map(const std::string& name, std::vector<runtime::MapItems> batches,
           const VisitChildren& visit) override {
    runtime::MapItems& first = batches.front();
    auto items = std::exchange(first.items, {});
    request(name, first);
    first.items = std::move(items);
    FromWorker message = receive();
    for (auto next = batches.begin(); std::holds_alternative<from_worker::NextItems>(message);
         message = receive()) {
      send(next != batches.end() ? std::move(*next++) : runtime::MapItems{});
    }
    visit_pages(std::move(message), visit);
  }

 private:
  using Call = decltype(to_worker::Request::call);

  StepOutcome run_command(const Step& step, const from_worker::RunCommand& run) {
    // The worker must know these lines from the script's own, which a replay prints again.
    const auto to_log = [this](std::string bytes) { send(to_worker::Errors{std::move(bytes)}); };
    const InputMark input;
    StepOutcome outcome = run_step_process(step.command, step_variables(token_, step.name),
                                           errors_go_to(run.errors_inode) ? to_log : ErrorSink{});
    if (outcome.interrupted) return outcome;
    if (outcome.code == 0) {
      send(to_worker::CommandEnded{.output = std::move(outcome.output)});
    } else {
      send(to_worker::CommandEnded{.error = outcome.error,
                                   .can_repeat = step.retries.attempts && input.go_back()});
    }
    return outcome;
  }

  void visit_pages(FromWorker message, const VisitChildren& visit) {
    for (; std::holds_alternative<runtime::Joined>(message); message = receive())
      visit(std::get<runtime::Joined>(message).children);
  }

  runtime::StepEntry ask(const std::string& name, Call call) {
    request(name, std::move(call));
    return std::get<from_worker::Done>(receive()).entry;
  }

  void request(const std::string& name, Call call) {
    send(to_worker::Request{inherited("MUSTER_STEP"), name, std::move(call)});
  }

  /// If the worker has hung up, the next `receive` says so.
  void send(const ToWorker& message) { channel_.send(runtime::encode(message)); }

  FromWorker receive() {
    const std::optional<std::string> bytes = channel_.receive();
    std::optional<FromWorker> message = bytes ? runtime::decode<FromWorker>(*bytes) : std::nullopt;
    if (!message) throw Failure{"`muster work` has hung up on this command"};
    if (const auto* refused = std::get_if<from_worker::Refused>(&*message))
      throw Failure{refused->why};
    if (std::holds_alternative<from_worker::Interrupted>(*message))
      throw Suspended{"SUSPENDED the job now waits, and this run of its script is over"};
    return std::move(*message);
  }

  detail::Channel channel_;
  const runtime::JobRef token_;
};

}  // namespace

std::unique_ptr<Task> task_at_worker(const runtime::JobRef& token) {
  const std::string worker = inherited(worker_variable);
  if (worker.empty()) return nullptr;
  supervisors::Descriptor socket = connect_to_worker(worker, token);
  return socket ? std::make_unique<TaskAtWorker>(std::move(socket), token) : nullptr;
}

}  // namespace muster::cli
