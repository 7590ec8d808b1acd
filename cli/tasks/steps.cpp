// The commands that make a job's script durable.

#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/jobs/job_words.hpp"
#include "cli/output/report.hpp"
#include "cli/output/terminal.hpp"
#include "cli/tasks/step_process.hpp"
#include "cli/tasks/task.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {
namespace {

using runtime::format_duration;

/// A value goes to a script, and so is left exactly as it is.
int print_value(const ClientOptions& options, const std::string& bytes) {
  print(options.json ? json_value(bytes) + '\n' : bytes);
  return exit_success;
}

int print_nothing(const ClientOptions& options) {
  if (options.json) print("{}\n");
  return exit_success;
}

/// The arguments of SPAWN and UNDO.
Words step_with_job(const std::string& name, const runtime::NewJob& job) {
  check_job(job.queue, job.options);
  Words words{name, job.queue, read_operand(job.body)};
  append_options(words, job.options);
  return words;
}

void fail_step(Task& task, const Step& step, const std::string& error) {
  Words words{step.name, std::to_string(step.retries.attempts.value_or(1)), "ERROR", error};
  append_options(
      words, {.backoff_min = step.retries.backoff_min, .backoff_max = step.retries.backoff_max});
  const std::string status = task.call("STEPFAIL", words).text();
  complain(fmt::format("step '{}' has failed, and the job is {}", runtime::printable(step.name),
                       runtime::printable(status)));
}

/// From `[name, id, status, result or error]`. No field can hold a tab or a line break.
std::string child_line(const Answer& child) {
  std::string line;
  for (const Answer& field : child.list()) {
    std::string_view text = field.text();
    if (text.ends_with('\n')) text.remove_suffix(1);
    line += runtime::printable(text, text.size()) + '\t';
  }
  if (!line.empty()) line.back() = '\n';
  return line;
}

}  // namespace

int run(const Step& step) {
  Task task{step.client};
  const Answer recorded = task.call("STEPGET", {step.name});
  if (!recorded.is_null()) return print_value(step.client, recorded.text());

  const StepOutcome outcome = run_step_process(
      step.command,
      {"MUSTER_STEP=" + step.name, "MUSTER_IDEMPOTENCY_KEY=" + task.idempotency_key(step.name)});
  if (outcome.code == 0)
    return print_value(step.client, task.call("STEPSET", {step.name, outcome.output}).text());
  if (!step.client.json) print(outcome.output);
  if (step.retries.attempts && !outcome.interrupted) fail_step(task, step, outcome.error);
  return outcome.code;
}

int run(const Sleep& sleep) {
  Task{sleep.client}.call("SLEEP", {sleep.name, format_duration(sleep.duration)});
  return print_nothing(sleep.client);
}

int run(const Await& await) {
  Words words{await.name};
  if (await.signal) append(words, {"FOR", *await.signal});
  if (await.within) append(words, {"WITHIN", format_duration(*await.within)});
  const Answer payload = Task{await.client}.call("AWAIT", words);
  if (!payload.is_null()) return print_value(await.client, payload.text());
  if (await.otherwise) return print_value(await.client, *await.otherwise);
  complain("no signal '" + runtime::printable(await.signal.value_or(await.name)) +
           "' came in time");
  return exit_timed_out;
}

int run(const Checkpoint& checkpoint) {
  Task task{checkpoint.client};
  if (!checkpoint.value) {
    const Answer value = task.call("STEPGET", {checkpoint.name});
    return print_value(checkpoint.client, value.is_null() ? checkpoint.otherwise : value.text());
  }
  Words words{checkpoint.name, read_operand(*checkpoint.value)};
  if (checkpoint.progress) append(words, {"PROGRESS", *checkpoint.progress});
  task.call("CHECKPOINT", words);
  return print_nothing(checkpoint.client);
}

int run(const Progress& progress) {
  Task{progress.client}.call("WORKING", {"PROGRESS", progress.text});
  return print_nothing(progress.client);
}

int run(const Spawn& spawn) {
  Task task{spawn.client};
  Words words = step_with_job(spawn.name, spawn.job);
  if (spawn.fail_fast) words.emplace_back("FAILFAST");
  const std::string id = task.call("SPAWN", words).text();
  print(spawn.client.json ? fmt::format("{{\"id\":{}}}\n", json_string(id))
                          : runtime::printable(id) + '\n');
  return exit_success;
}

int run(const Join& join) {
  Task task{join.client};
  std::string text;
  std::size_t children = 0;
  for (;;) {
    Words words{join.name, "SKIP", std::to_string(children)};
    if (join.any) words.emplace_back("ANY");
    const Answer page = task.call("JOIN", words);
    if (page.list().empty()) break;
    for (const Answer& child : page.list()) {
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
  Task task{undo.client};
  task.call("UNDO", step_with_job(undo.name, undo.job));
  return print_nothing(undo.client);
}

}  // namespace muster::cli
