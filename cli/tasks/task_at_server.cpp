// A task without a worker to keep its journal. Each call is one of the protocol's plain commands,
// so a wait suspends the job at once, and nothing tells a repeat from a replay.

#include <fmt/core.h>

#include "cli/connect.hpp"
#include "cli/output/terminal.hpp"
#include "cli/tasks/task.hpp"
#include "protocol/operations/leases.hpp"
#include "protocol/operations/steps.hpp"
#include "protocol/operations/streams.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {
namespace {

/// A worker stops the command long before this if the job's lease cannot be renewed.
constexpr client::Patience task_patience{.outage = std::chrono::seconds{60}};

class TaskAtServer final : public Task {
 public:
  TaskAtServer(const ClientOptions& options, const runtime::JobRef& token)
      : token_(token), client_(options.servers, task_patience) {}

  StepOutcome step(const Step& step) override {
    if (auto recorded = call(protocol::get_step, {.name = step.name}))
      return {.output = std::move(recorded->bytes)};
    StepOutcome outcome = run_step_process(step.command, step_variables(token_, step.name));
    if (outcome.code == 0) {
      runtime::SetStep value{std::move(outcome.output)};
      return {.output = call(protocol::set_step, {.name = step.name, .action = value}).bytes};
    }
    if (step.retries.attempts && !outcome.interrupted) report_failure(step, outcome.error);
    return outcome;
  }

  runtime::StepEntry wait(runtime::WaitFor wait) override {
    using State = runtime::StepEntry::State;
    if (wait.kind == runtime::WaitFor::Kind::first) {
      return call(protocol::first_step,
                  {.name = wait.name, .action{wait.signals, wait.child, wait.within}});
    }
    if (wait.kind == runtime::WaitFor::Kind::sleep) {
      call(protocol::sleep_step,
           {.name = wait.name, .action{wait.within.value_or(runtime::Millis{0})}});
      return {.state = State::done};
    }
    auto payload = call(protocol::await_signal,
                        {.name = wait.name, .action{wait.signals.front(), wait.within}});
    if (!payload) return {.state = State::timeout};
    return {.state = State::signal, .value = std::move(payload->bytes)};
  }

  std::optional<std::string> read_checkpoint(const std::string& name) override {
    auto value = call(protocol::get_step, {.name = name});
    return value ? std::optional{std::move(value->bytes)} : std::nullopt;
  }

  void checkpoint(const std::string& name, runtime::SetStep value) override {
    call(protocol::set_checkpoint, {.name = name, .action = std::move(value)});
  }

  void progress(const std::string& text) override {
    call(protocol::extend_lease, {.progress = text});
  }

  void write(const std::string& stream, std::vector<std::string> items) override {
    call(protocol::write_stream, {.stream = stream, .items = std::move(items)});
  }

  std::string spawn(const std::string& name, runtime::Spawn child) override {
    return to_string(call(protocol::spawn_child, {.name = name, .action = std::move(child)}).id);
  }

  void undo(const std::string& name, runtime::NewJob job) override {
    call(protocol::add_undo, {.name = name, .action{std::move(job)}});
  }

  void join(const std::string& name, bool any, const VisitChildren& visit) override {
    for (runtime::Join join{.any = any};;) {
      const runtime::Joined page = call(protocol::join_children, {.name = name, .action = join});
      if (page.children.empty()) return;
      visit(page.children);
      join.skip += static_cast<std::uint32_t>(page.children.size());
    }
  }

  void map(const std::string& name, std::vector<runtime::MapItems> batches,
           const VisitChildren& visit) override {
    std::uint64_t has = 0;
    for (runtime::MapItems& batch : batches) {
      if (batch.first > 0 && batch.first + batch.items.size() <= has) continue;
      has = call(protocol::map_items, {.name = name, .action = std::move(batch)}).jobs;
    }
    join(name, false, visit);
  }

 private:
  /// Sends the request under the job's token.
  template <class Request, class Reply>
  Reply call(const protocol::Spec<Request, Reply>& spec,
             std::type_identity_t<Request> request) try {
    request.job = token_;
    auto reply = client_.try_call(spec, std::move(request));
    if (!reply) throw_refusal(reply.error());
    return std::move(*reply);
  } catch (const client::Unreachable& failure) {
    throw with_advice(failure);
  }

  [[noreturn]] void throw_refusal(const runtime::Error& refusal) {
    if (refusal.code == runtime::ErrorCode::suspended) throw Suspended{client::describe(refusal)};
    // The script has changed under the job. No retry can help until a person has looked at it.
    if (refusal.code == runtime::ErrorCode::conflict) {
      std::ignore =
          client_.try_call(protocol::fail_job,
                           {.job = token_, .error = "CONFLICT " + refusal.message, .park = true});
    }
    throw Failure{client::describe(refusal)};
  }

  void report_failure(const Step& step, const std::string& error) {
    const runtime::FailStep failure{error, step.retries.attempts.value_or(1),
                                    step.retries.backoff_min, step.retries.backoff_max};
    const auto status = call(protocol::fail_step, {.name = step.name, .action = failure});
    complain(fmt::format("step '{}' has failed, and the job is {}", runtime::printable(step.name),
                         name(status)));
  }

  const runtime::JobRef token_;
  client::Client client_;
};

}  // namespace

std::unique_ptr<Task> task_at_server(const ClientOptions& options, const runtime::JobRef& token) {
  return std::make_unique<TaskAtServer>(options, token);
}

}  // namespace muster::cli
