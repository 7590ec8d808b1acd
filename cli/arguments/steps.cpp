// The subcommands for a task's steps.

#include "cli/arguments/new_job.hpp"
#include "cli/arguments/subcommands.hpp"
#include "cli/jobs/job_options.hpp"

namespace muster::cli {
namespace {

void describe_step_name(Syntax& syntax, std::string& name, Text operand = "NAME") {
  syntax.name(operand, "", "The name under which the job records this step", name)->required();
}

constexpr const char* suspension_note =
    "If it must wait, it exits with 75, and the script should end. The job then holds no worker,\n"
    "and its script starts again when it can go on.";

void describe(Syntax syntax, Step& step) {
  describe_step_name(syntax, step.name, "STEP");
  syntax.number("--attempts", "Attempts of its own, which use none of the job's",
                step.retries.attempts);
  describe_job_option(syntax, step.retries, "backoff");
  syntax.footer(
      "Once COMMAND has exited with 0, its output is recorded, and later attempts print that in\n"
      "place of running it. A step that is cut off before then runs again, with the same\n"
      "MUSTER_IDEMPOTENCY_KEY in its environment.");
}

void complete(Step& step) {
  if (step.command.empty())
    throw UsageError{"step takes a command: muster step NAME -- COMMAND..."};
  if (step.retries.backoff_min && !step.retries.attempts)
    throw UsageError{"--backoff needs --attempts"};
  check_job("", step.retries);
}

void describe(Syntax syntax, Sleep& sleep) {
  describe_step_name(syntax, sleep.name);
  syntax
      .option("DURATION", "", "Such as 30s, 5m, 2h or 7d",
              [&sleep](Text text) { sleep.duration = read_duration("DURATION", text); })
      ->required();
  syntax.footer(suspension_note);
}

void describe(Syntax syntax, Await& await) {
  describe_step_name(syntax, await.name);
  syntax.name("--for", "SIGNAL", "The signal's name (NAME)", await.signal);
  syntax.duration("--within", "Exit with 124 if none comes in this time", await.within);
  syntax.text("--otherwise", "TEXT", "Print this and exit with 0 instead", await.otherwise);
  syntax.footer(suspension_note);
}

void describe(Syntax syntax, Checkpoint& checkpoint) {
  describe_step_name(syntax, checkpoint.name);
  auto* value = syntax.text(
      "VALUE", "", "The new value, or - for standard input; without it, reads", checkpoint.value);
  syntax.text("--progress", "TEXT", "What `muster show` says", checkpoint.progress)->needs(value);
  syntax.text("--otherwise", "TEXT", "What to print if it has no value yet", checkpoint.otherwise)
      ->excludes(value);
}

void describe(Syntax syntax, Progress& progress) {
  syntax.text("TEXT", "", "What `muster show` says", progress.text)->required();
}

void describe(Syntax syntax, Spawn& spawn) {
  describe_step_name(syntax, spawn.name);
  describe_queue_and_body(syntax, spawn.job);
  syntax.flag("--fail-fast", "Unless it succeeds, cancel its siblings", spawn.fail_fast);
  describe_job(syntax, spawn.job.options, {OptionCategory::claim});
  syntax.literal(spawn.client);
}

void describe(Syntax syntax, Join& join) {
  describe_step_name(syntax, join.name);
  syntax.flag("--any", "Wait for one child, not for all", join.any);
  syntax.footer(
      std::string{"It prints a line for each child: name, id, status, and result or error.\n"} +
      suspension_note);
}

void describe(Syntax syntax, Undo& undo) {
  describe_step_name(syntax, undo.name);
  describe_queue_and_body(syntax, undo.job);
  describe_job(syntax, undo.job.options, {OptionCategory::time, OptionCategory::claim});
  syntax.literal(undo.client);
}

}  // namespace

void add_step_commands(Subcommands& all) {
  all.add<Step>("step", "In a job: run a command once, and replay its output", describe, complete);
  all.add<Sleep>("sleep", "In a job: sleep without holding a worker", describe);
  all.add<Await>("await", "In a job: wait for a signal, and print its payload", describe);
  all.add<Checkpoint>("checkpoint", "In a job: record or read how far a loop has come", describe);
  all.add<Progress>("progress", "In a job: report its progress", describe);
  all.add<Spawn>("spawn", "In a job: start a child, and print its id", describe);
  all.add<Join>("join", "In a job: wait for its children", describe);
  all.add<Undo>("undo", "In a job: name a job to run if it dies or is cancelled", describe);
}

}  // namespace muster::cli
