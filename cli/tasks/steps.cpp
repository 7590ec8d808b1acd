// The commands that make a job's script durable.

#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/input/input.hpp"
#include "cli/jobs/job_options.hpp"
#include "cli/output/json.hpp"
#include "cli/output/terminal.hpp"
#include "cli/tasks/step_process.hpp"
#include "cli/tasks/task.hpp"
#include "protocol/operations/leases.hpp"
#include "protocol/operations/steps.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {
namespace {

/// A value goes to a script, and so is left exactly as it is.
int print_value(const ClientOptions& options, const std::string& bytes) {
  print(options.json ? json_value(bytes) + '\n' : bytes);
  return exit_success;
}

int print_nothing(const ClientOptions& options) {
  if (options.json) print("{}\n");
  return exit_success;
}

/// Checks the job, and reads its body from standard input if that is "-".
runtime::NewJob with_body(runtime::NewJob job) {
  check_job(job.queue, job.options);
  job.body = read_operand(job.body);
  return job;
}

void report_failed_step(Task& task, const Step& step, const std::string& error) {
  const runtime::FailStep failure{error, step.retries.attempts.value_or(1),
                                  step.retries.backoff_min, step.retries.backoff_max};
  const auto status = task.call(protocol::fail_step, {.name = step.name, .action = failure});
  complain(fmt::format("step '{}' has failed, and the job is {}", runtime::printable(step.name),
                       name(status)));
}

/// No field can hold a tab or a line break.
std::string child_line(const runtime::ChildOutcome& child) {
  const auto field = [](std::string_view text) {
    if (text.ends_with('\n')) text.remove_suffix(1);
    return runtime::printable(text, text.size());
  };
  return fmt::format("{}\t{}\t{}\t{}\n", field(child.name), to_string(child.id), name(child.status),
                     field(child.text));
}

}  // namespace

int run(const Step& step) {
  Task task{step.client};
  if (const auto recorded = task.call(protocol::get_step, {.name = step.name}))
    return print_value(step.client, recorded->bytes);

  const StepOutcome outcome = run_step_process(
      step.command,
      {"MUSTER_STEP=" + step.name, "MUSTER_IDEMPOTENCY_KEY=" + task.idempotency_key(step.name)});
  if (outcome.code == 0) {
    const auto first = task.call(protocol::set_step, {.name = step.name, .action{outcome.output}});
    return print_value(step.client, first.bytes);
  }
  if (!step.client.json) print(outcome.output);
  if (step.retries.attempts && !outcome.interrupted) report_failed_step(task, step, outcome.error);
  return outcome.code;
}

int run(const Sleep& sleep) {
  Task{sleep.client}.call(protocol::sleep_step, {.name = sleep.name, .action{sleep.duration}});
  return print_nothing(sleep.client);
}

int run(const Await& await) {
  const std::string signal = await.signal.value_or(await.name);
  const auto payload = Task{await.client}.call(protocol::await_signal,
                                               {.name = await.name, .action{signal, await.within}});
  if (payload) return print_value(await.client, payload->bytes);
  if (await.otherwise) return print_value(await.client, *await.otherwise);
  complain("no signal '" + runtime::printable(signal) + "' came in time");
  return exit_timed_out;
}

int run(const Checkpoint& checkpoint) {
  Task task{checkpoint.client};
  if (!checkpoint.value) {
    const auto value = task.call(protocol::get_step, {.name = checkpoint.name});
    return print_value(checkpoint.client, value ? value->bytes : checkpoint.otherwise);
  }
  task.call(protocol::set_checkpoint,
            {.name = checkpoint.name,
             .action{.value = read_operand(*checkpoint.value), .progress = checkpoint.progress}});
  return print_nothing(checkpoint.client);
}

int run(const Progress& progress) {
  Task{progress.client}.call(protocol::extend_lease, {.progress = progress.text});
  return print_nothing(progress.client);
}

int run(const Spawn& spawn) {
  const runtime::Spawned child = Task{spawn.client}.call(
      protocol::spawn_child, {.name = spawn.name, .action{with_body(spawn.job), spawn.fail_fast}});
  const std::string id = to_string(child.id);
  print(spawn.client.json ? fmt::format("{{\"id\":{}}}\n", json_string(id)) : id + '\n');
  return exit_success;
}

int run(const Join& join) {
  Task task{join.client};
  std::string text;
  std::uint32_t children = 0;
  for (;;) {
    const runtime::Joined page = task.call(
        protocol::join_children, {.name = join.name, .action{.any = join.any, .skip = children}});
    if (page.children.empty()) break;
    for (const runtime::ChildOutcome& child : page.children) {
      if (join.client.json) text += children == 0 ? "[\n" : ",\n";
      text += join.client.json ? json_child(child) : child_line(child);
      ++children;
    }
    print(std::exchange(text, {}));
  }
  if (join.client.json) print(children == 0 ? "[]\n" : "\n]\n");
  return exit_success;
}

int run(const Undo& undo) {
  Task{undo.client}.call(protocol::add_undo, {.name = undo.name, .action{with_body(undo.job)}});
  return print_nothing(undo.client);
}

}  // namespace muster::cli
