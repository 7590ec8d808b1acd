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

void describe(Syntax syntax, First& first) {
  describe_step_name(syntax, first.name);
  const auto add = [&first](Text text) { first.signals.push_back(read_name("--signal", text)); };
  syntax.option("--signal", "SIGNAL", "A signal to wait for; may be repeated", add)->take_all();
  syntax.flag("--child", "Wait for a child to finish", first.child);
  syntax.duration("--within", "Wait no longer than this", first.within);
  syntax.footer(std::string{"It prints one line, with tabs between its fields: `signal`, its name\n"
                            "and its payload; `child`, its name and its id; or `timeout`.\n"} +
                suspension_note);
}

void complete(First& first) {
  if (first.signals.empty() && !first.child && !first.within)
    throw UsageError{"first takes at least one of --signal, --child and --within"};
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

void describe(Syntax syntax, Write& write) {
  syntax.name("STREAM", "", "The stream, which needs no declaration", write.stream)->required();
  syntax.text("ITEM", "", "The item, or - for all of standard input", write.item);
  syntax.footer("Without ITEM, each line of standard input is an item, and is sent as it comes.");
}

void describe(Syntax syntax, Spawn& spawn) {
  describe_step_name(syntax, spawn.name);
  describe_queue_and_body(syntax, spawn.job);
  syntax.flag("--fail-fast", "Unless it succeeds, cancel its siblings", spawn.fail_fast);
  syntax.flag("--undoable", "If this job is undone, undo it even if it has succeeded",
              spawn.undoable);
  describe_job(syntax, spawn.job.options, {OptionCategory::claim});
  syntax.literal(spawn.client);
}

void describe(Syntax syntax, Map& map) {
  describe_step_name(syntax, map.name);
  syntax.text("QUEUE", "", "The children's queue", map.job.queue)->required();
  syntax.number("--parallel", "The most children that are unfinished at once (all)", map.parallel);
  syntax.flag("--fail-fast", "If one does not succeed, cancel the rest", map.fail_fast);
  syntax.flag("--undoable", "If this job is undone, undo those that have succeeded too",
              map.undoable);
  describe_job(syntax, map.job.options, {OptionCategory::claim}, "key");
  syntax.literal(map.client);
  syntax.footer(std::string{"Each line of standard input is a child's body. It prints what `join`\n"
                            "would, in the order of those lines.\n"} +
                suspension_note);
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
  all.add<First>("first", "In a job: wait for a signal, a child or a time, whichever is first",
                 describe, complete);
  all.add<Checkpoint>("checkpoint", "In a job: record or read how far a loop has come", describe);
  all.add<Progress>("progress", "In a job: report its progress", describe);
  all.add<Write>("write", "In a job: append to one of its streams", describe);
  all.add<Spawn>("spawn", "In a job: start a child, and print its id", describe);
  all.add<Map>("map", "In a job: run a child for each line, and wait for them", describe);
  all.add<Join>("join", "In a job: wait for its children", describe);
  all.add<Undo>("undo", "In a job: name a job to run if it dies or is cancelled", describe);
}

}  // namespace muster::cli
