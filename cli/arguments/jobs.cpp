// The subcommands for jobs and queues.

#include "actors/pool/options.hpp"
#include "cli/arguments/subcommands.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {
namespace {

/// Returns the filters.
std::vector<CLI::Option*> describe_selection(Syntax& syntax, Selection& selection) {
  const auto add_status = [&selection](Text text) {
    selection.statuses.push_back(read_status("--status", text));
  };
  syntax.footer(
      "Statuses: scheduled, ready, running, waiting, succeeded, dead, cancelled, expired");
  return {syntax.option("--status", "S", "Only jobs with this status; may be repeated", add_status)
              ->delimiter(',')
              ->take_all(),
          syntax.text("--tenant", "T", "Only jobs of this tenant", selection.tenant),
          syntax.text("--key", "K", "Only jobs of this key", selection.key),
          syntax.name("--error", "TEXT", "Only jobs whose error contains this", selection.error),
          syntax.time("--since", "Only jobs that finished from this time on", selection.since),
          syntax.time("--until", "Only jobs that finished before this time", selection.until)};
}

void describe_targets(Syntax& syntax, Targets& targets, Text kind) {
  syntax.list("ID...", "The ids of " + kind + " jobs", targets.ids);
  auto* queue = syntax.text("--queue", "QUEUE", "This queue's " + kind + " jobs", targets.queue);
  syntax.number("--count", "With --queue: only this many", targets.count)->needs(queue);
  for (CLI::Option* filter : describe_selection(syntax, targets.selection)) filter->needs(queue);
}

void check_targets(Text subcommand, const Targets& targets) {
  if (targets.ids.empty() != targets.queue.has_value()) {
    throw UsageError{subcommand + " takes either job ids or --queue"};
  }
  for (Text id : targets.ids) read_job_id(id);
}

}  // namespace

void describe(Syntax syntax, Add& add) {
  syntax.text("QUEUE", "", "The queue, which needs no declaration", add.queue)->required();
  syntax.text("BODY", "", "The job's body; - reads it from standard input", add.body);
  syntax.text("--file", "JOBS.jsonl", "Add a job for each line, a JSON value", add.file);
  syntax.flag("--wait", "Wait, and print the result in place of the id", [&] { add.wait = true; });
  describe_job(syntax, add.options);
  describe_at(syntax, add.options);
  describe_claims(syntax, add.options.scheduling.edit());
  syntax.literal(add.client);
  syntax.client(add.client);
  syntax.footer(
      "A duration D is 250ms, 30s, 5m, 2h or 7d. A queue's settings replace the defaults.\n\n"
      "Examples:\n"
      "  muster add mail '{\"to\": \"ada@example.org\"}' --delay 5m\n"
      "  muster add thumbnails - --wait < photo.jpg > small.jpg\n"
      "  muster add mail --file jobs.jsonl");
}

Invocation complete(const Add& add) {
  if (add.body.has_value() == add.file.has_value()) {
    throw UsageError{"add takes one of a BODY, - for standard input, or --file"};
  }
  return add;
}

void describe(Syntax syntax, Work& work) {
  syntax.list("QUEUE...", "The queues to take jobs from, in turn; each may be a glob", work.queues);
  syntax.option("--concurrency", "N|MIN:MAX", "Jobs to run at once, or a range to scale in (1)",
                [&work](Text text) {
                  std::tie(work.concurrency, work.scale_to) =
                      read_range("--concurrency", text, actors::max_concurrency);
                });
  syntax.option("--offers", "NAME=N,...", "What the jobs that run at once may need in all",
                [&work](Text text) {
                  auto offers = runtime::parse_resources(text);
                  if (!offers)
                    throw UsageError{"--offers: " + runtime::printable(offers.error().message)};
                  work.offers = std::move(*offers);
                });
  syntax.duration("--lease", "How soon a dead worker's job goes to another (10s)", work.lease,
                  actors::min_lease);
  syntax.duration("--grace", "Time for running jobs to end after SIGTERM (30s)", work.grace);
  syntax
      .option("--log-level", "LEVEL", "trace, debug, info, warn, error or off (info)",
              [&work](Text text) { work.log_level = read_log_level("--log-level", text); })
      ->envname("MUSTER_LOG_LEVEL");
  syntax.client(work.client, "Log one JSON object a line");
  syntax.footer(
      "COMMAND runs once for each job, without a shell.\n"
      "It gets the body on standard input, and MUSTER_JOB_ID, MUSTER_QUEUE, MUSTER_ATTEMPT,\n"
      "MUSTER_ROUND, MUSTER_KEY, MUSTER_TENANT, MUSTER_LEASE, MUSTER_SERVER and TRACEPARENT.\n"
      "Exit 0 finishes the job with standard output as its result. Any other end fails the\n"
      "attempt.\n\n"
      "Example:\n"
      "  muster work thumbnails --concurrency 4 -- convert - -resize 128x128 -");
}

Invocation complete(const Work& work) {
  if (work.queues.empty() || work.command.empty()) {
    throw UsageError{"work takes a queue and a command: muster work QUEUE... -- COMMAND..."};
  }
  return work;
}

void describe(Syntax syntax, Show& show) {
  syntax.option("ID", "", "The job's id", [&show](Text text) { show.id = read_job_id(text); })
      ->required();
  syntax.client(show.client, "Print JSON, with the whole body and result");
}

void describe(Syntax syntax, Queues& queues) { syntax.client(queues.client); }

void describe(Syntax syntax, Jobs& jobs) {
  syntax.text("QUEUE", "", "The queue", jobs.queue)->required();
  describe_selection(syntax, jobs.selection);
  syntax.number("--limit", "The most jobs to list (100)", jobs.limit);
  syntax.literal(jobs.client);
  syntax.client(jobs.client);
}

void describe(Syntax syntax, Retry& retry) {
  describe_targets(syntax, retry.targets, "dead");
  syntax.name("--from", "STEP", "Run this step and all after it again", retry.from);
  syntax.literal(retry.client);
  syntax.client(retry.client);
}

Invocation complete(const Retry& retry) {
  check_targets("retry", retry.targets);
  if (retry.from && retry.targets.ids.size() != 1) throw UsageError{"--from takes one job id"};
  return retry;
}

void describe(Syntax syntax, Cancel& cancel) {
  describe_targets(syntax, cancel.targets, "unfinished");
  syntax.literal(cancel.client);
  syntax.client(cancel.client);
}

Invocation complete(const Cancel& cancel) {
  check_targets("cancel", cancel.targets);
  return cancel;
}

void describe(Syntax syntax, Signal& signal) {
  syntax.option("ID", "", "The job's id", [&signal](Text text) { signal.id = read_job_id(text); })
      ->required();
  syntax.name("NAME", "", "The signal's name", signal.name)->required();
  syntax.text("PAYLOAD", "", "What the job gets; - reads it from standard input", signal.payload);
  syntax.client(signal.client);
}

void describe(Syntax syntax, Pause& pause) {
  syntax.text("QUEUE", "", "The queue", pause.queue)->required();
  syntax.flag("--in", "Refuse new jobs", [&pause] { pause.input = true; });
  syntax.flag("--out", "Give workers no jobs (the default)", [&pause] { pause.output = true; });
  syntax.literal(pause.client);
  syntax.client(pause.client);
}

void describe(Syntax syntax, Resume& resume) {
  syntax.text("QUEUE", "", "The queue", resume.queue)->required();
  syntax.literal(resume.client);
  syntax.client(resume.client);
}

void describe(Syntax syntax, Configure& configure) {
  syntax.text("QUEUE", "", "The queue", configure.queue)->required();
  syntax.list("SETTING...", "Each is NAME=VALUE; with none, it only reads", configure.settings);
  syntax.literal(configure.client);
  syntax.client(configure.client);
  syntax.footer("Example:\n  muster configure mail concurrency=8 rate=100/1s");
}

void describe(Syntax syntax, Replay& replay) {
  syntax.text("QUEUE", "", "The queue", replay.queue)->required();
  describe_selection(syntax, replay.selection);
  syntax.text("--to", "QUEUE", "Add them to this queue instead", replay.to);
  syntax.name("--dedup", "NAME", "Within a day, a replay of this name adds each job once",
              replay.dedup);
  syntax.flag("--dry-run", "Only print the ids of the jobs", [&replay] { replay.dry_run = true; });
  syntax.literal(replay.client);
  syntax.client(replay.client, "Print one JSON object a line");
  syntax.footer(
      "Without --status it takes the jobs that succeeded or died.\n\nExample:\n"
      "  muster replay invoices --since 2027-03-14T07:00:00Z --until 2027-03-14T09:30:00Z");
}

Invocation complete(Replay replay) {
  Selection& selection = replay.selection;
  if (!selection.since && !selection.until)
    throw UsageError{"replay takes --since, --until or both"};
  if (selection.until && selection.since >= selection.until)
    throw UsageError{"--since must be before --until"};
  if (!std::ranges::all_of(selection.statuses, runtime::is_finished))
    throw UsageError{"only jobs that have finished can be replayed"};
  if (selection.statuses.empty())
    selection.statuses = {runtime::Status::succeeded, runtime::Status::dead};
  return replay;
}

void describe(Syntax syntax, Export& request) {
  syntax.list("QUEUE", "The queues, or globs; without any, all of them", request.queues);
  describe_selection(syntax, request.selection);
  syntax.client(request.client, "Changes nothing: it always prints JSON Lines");
  syntax.footer(
      "Without --status it takes the unfinished jobs, and leaves them where they are.\n\n"
      "Example:\n  muster export 'mail.*' --status ready,dead > jobs.jsonl");
}

Invocation complete(Export request) {
  Selection& selection = request.selection;
  if (!selection.statuses.empty()) return request;
  if (selection.since || selection.until)
    throw UsageError{"--since and --until are about finished jobs, so they need --status"};
  selection.statuses = unfinished_statuses();
  return request;
}

void describe(Syntax syntax, Import& request) {
  syntax.text("FILE", "", "What `muster export` wrote; - is standard input", request.file)
      ->required();
  syntax.text("--to", "QUEUE", "Add them all to this queue instead", request.to);
  syntax.name("--name", "NAME", "Under a new name, jobs that were imported are added again",
              request.name);
  syntax.literal(request.client);
  syntax.client(request.client);
  syntax.footer(
      "The whole file is checked first. For 7 days, running it again adds only what is missing.");
}

void describe(Syntax syntax, Top& top) {
  syntax.duration("--interval", "The pause between two looks (1s)", top.interval, 100ms);
  syntax.flag("--once", "Print one look and exit, as it does without a terminal",
              [&top] { top.once = true; });
  syntax.client(top.client, "Print one look as JSON");
}

}  // namespace muster::cli
