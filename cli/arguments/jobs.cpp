// The subcommands for jobs and queues.

#include "actors/pool/options.hpp"
#include "cli/arguments/new_job.hpp"
#include "cli/arguments/subcommands.hpp"
#include "protocol/reply_visitor.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {
namespace {

/// Returns the filters.
std::vector<CLI::Option*> describe_selection(Syntax& syntax, protocol::JobSelection& selection) {
  const auto add_status = [&selection](Text text) {
    if (!selection.statuses) selection.statuses.emplace();
    selection.statuses->push_back(read_status("--status", text));
  };
  syntax.footer(
      "Statuses: scheduled, ready, running, waiting, succeeded, dead, cancelled, expired");
  return {
      syntax.option("--status", "S", "Only jobs with this status; may be repeated", add_status)
          ->delimiter(',')
          ->take_all(),
      syntax.text("--tenant", "T", "Only jobs of this tenant", selection.filter.tenant),
      syntax.text("--key", "K", "Only jobs of this key", selection.filter.key),
      syntax.name("--worker", "WORKER", "Only jobs whose latest attempt was this worker's",
                  selection.filter.worker),
      syntax.name("--error", "TEXT", "Only jobs whose error contains this", selection.filter.error),
      syntax.time("--since", "Only jobs that finished from this time on",
                  selection.filter.finished_from),
      syntax.time("--until", "Only jobs that finished before this time",
                  selection.filter.finished_before)};
}

void describe_name_filter(Syntax& syntax, protocol::JobSelection& selection) {
  syntax.name("--name", "NAME", "Only jobs of this name", selection.filter.name);
}

/// An empty tenant or key, as from an unset shell variable, would pass every job that has none.
void check_across_queues(Text what, const runtime::JobFilter& filter) {
  if (filter.tenant.value_or("").empty() && filter.key.value_or("").empty() && !filter.name &&
      !filter.worker)
    throw UsageError{what + " needs a --tenant, --key, --name or --worker"};
}

void describe_targets(Syntax& syntax, Targets& targets, Text kind) {
  syntax.list("ID...", "The ids of " + kind + " jobs",
              [&targets](Text id) { targets.jobs.push_back(read_job_id(id)); });
  syntax.text("--queue", "QUEUE", "This queue's " + kind + " jobs", targets.queue);
  syntax.flag("--all-queues", "Those of a tenant, key, name or worker, in every queue",
              targets.all_queues);
  auto* name = syntax.name("--name", "NAME", "The job of this name in its queue", targets.name);
  syntax.number("--count", "Only this many", targets.count)->excludes(name);
  for (CLI::Option* filter : describe_selection(syntax, targets.selection)) filter->excludes(name);
}

void describe_job_name(Syntax& syntax, ChosenJob& job) {
  auto* queue = syntax.name("--queue", "QUEUE", "With --name: the job's queue", job.in_queue);
  auto* name = syntax.name("--name", "NAME", "The job's name, in place of its id", job.name);
  queue->needs(name);
  name->needs(queue);
}

void describe_chosen_job(Syntax& syntax, ChosenJob& job) {
  syntax.option("ID", "", "The job's id", [&job](Text text) { job.by_id = read_job_id(text); });
  describe_job_name(syntax, job);
}

void check_chosen_job(Text subcommand, const ChosenJob& job) {
  if (job.by_id.has_value() != job.name.empty())
    throw UsageError{subcommand + " takes either a job's id, or --queue and --name"};
}

void complete_targets(Text subcommand, Targets& targets) {
  auto& [statuses, filter] = targets.selection;
  if (!targets.queue && !targets.all_queues &&
      (targets.name || targets.count || statuses || !filter.empty()))
    throw UsageError{"--count and the filters need --queue or --all-queues"};
  if (targets.jobs.empty() != (targets.queue || targets.all_queues))
    throw UsageError{subcommand + " takes either job ids or --queue"};
  if (!targets.all_queues) return;
  if (targets.queue) throw UsageError{"--queue and --all-queues exclude each other"};
  if (const auto name = std::exchange(targets.name, {})) filter.name = *name;
  check_across_queues("--all-queues", filter);
}

void describe(Syntax syntax, Add& add) {
  syntax.text("QUEUE", "", "The queue, which needs no declaration", add.queue)->required();
  syntax.text("BODY", "", "The job's body; - reads it from standard input", add.body);
  syntax.text("--file", "JOBS.jsonl", "Add a job for each line, a JSON value", add.file);
  syntax.flag("--wait", "Wait, and print the result in place of the id", add.wait);
  describe_job(syntax, add.options);
  syntax.literal(add.client);
  syntax.footer(
      "A duration D is 250ms, 30s, 5m, 2h or 7d. A queue's settings replace the defaults.\n\n"
      "Examples:\n"
      "  muster add mail '{\"to\": \"ada@example.org\"}' --delay 5m\n"
      "  muster add thumbnails - --wait < photo.jpg > small.jpg\n"
      "  muster add mail --file jobs.jsonl");
}

void complete(Add& add) {
  if (add.body.has_value() == add.file.has_value()) {
    throw UsageError{"add takes one of a BODY, - for standard input, or --file"};
  }
  if (add.file && add.options.scheduling->name)
    throw UsageError{"--name is for one job, so it does not go with --file"};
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
  syntax.option(
      "--max-warm", "N", "Waiting scripts to keep in memory, to go on without a replay (0)",
      [&work](Text text) {
        work.max_warm =
            static_cast<std::uint32_t>(read_number("--max-warm", text, 0, actors::max_concurrency));
      });
  syntax.duration("--max-warm-idle", "How long each of those may wait in memory (1m)",
                  work.max_warm_idle, 1ms);
  syntax.flag("--keep", "Keep each COMMAND running, to work many jobs over a socket", work.keep);
  syntax.option(
      "--max-jobs", "N", "With --keep: replace a child after so many jobs",
      [&work](Text text) { work.max_jobs = read_number("--max-jobs", text, 1, UINT32_MAX); });
  syntax.option("--max-memory", "SIZE", "With --keep: replace a child that has grown past this",
                [&work](Text text) { work.max_memory = read_size("--max-memory", text); });
  syntax.duration("--stop-timeout", "With --keep: kill a child that ignores a stop this long (10s)",
                  work.stop_timeout);
  syntax.log_level(work.log_level);
  syntax.client(work.client, "Log one JSON object a line");
  syntax.footer(
      "COMMAND runs once for each job, without a shell.\n"
      "It gets the body on standard input, and MUSTER_JOB_ID, MUSTER_QUEUE, MUSTER_ATTEMPT,\n"
      "MUSTER_ROUND, MUSTER_KEY, MUSTER_TENANT, MUSTER_LEASE, MUSTER_SERVER and TRACEPARENT.\n"
      "Exit 0 finishes the job with standard output as its result. Any other end fails the\n"
      "attempt. Standard error goes to the job's log, which `muster logs` prints.\n\n"
      "With --keep, COMMAND runs once for each slot, and asks MUSTER_SOCKET for its jobs, as the\n"
      "Python and TypeScript clients do. SIGHUP replaces the children one at a time.\n\n"
      "Example:\n"
      "  muster work thumbnails --concurrency 4 -- convert - -resize 128x128 -");
}

void complete(Work& work) {
  if (work.queues.empty() || work.command.empty()) {
    throw UsageError{"work takes a queue and a command: muster work QUEUE... -- COMMAND..."};
  }
  if (!work.keep && (work.max_jobs || work.max_memory || work.stop_timeout))
    throw UsageError{"--max-jobs, --max-memory and --stop-timeout need --keep"};
  if (work.keep && work.max_warm > 0)
    throw UsageError{"--max-warm is for scripts; with --keep, a child keeps its own handlers"};
  if (work.stop_timeout > std::chrono::hours{24})
    throw UsageError{"--stop-timeout must be at most 1d"};
}

void describe(Syntax syntax, Show& show) {
  describe_chosen_job(syntax, show.job);
  syntax.name("--step", "NAME", "Print only this step's value, whole", show.step);
  syntax.client(show.client, "Print JSON, with the whole body and result");
}

void complete(Show& show) { check_chosen_job("show", show.job); }

void describe(Syntax syntax, Find& find) {
  syntax.name("QUEUE", "", "The job's queue", find.job.in_queue)->required();
  syntax.name("NAME", "", "The --name with which it was added", find.job.name)->required();
}

void describe(Syntax syntax, Logs& logs) {
  describe_chosen_job(syntax, logs.job);
  syntax.flag("--follow", "Go on printing until the job has finished", logs.follow);
  syntax.name("--stream", "STREAM", "Print this stream of the job's (log)", logs.stream);
  syntax.client(logs.client, "Print one JSON object a line");
}

void complete(Logs& logs) { check_chosen_job("logs", logs.job); }

void describe(Syntax syntax, Jobs& jobs) {
  syntax.text("QUEUE", "", "The queue; without it, all of them", jobs.queue);
  describe_selection(syntax, jobs.selection);
  describe_name_filter(syntax, jobs.selection);
  syntax.number("--limit", "The most jobs to list (100)", jobs.limit);
  syntax.literal(jobs.client);
}

void complete(Jobs& jobs) {
  using protocol::all_statuses;
  if (!jobs.queue) check_across_queues("without a QUEUE, jobs", jobs.selection.filter);
  if (!jobs.selection.statuses)
    jobs.selection.statuses.emplace(all_statuses.begin(), all_statuses.end());
}

void describe(Syntax syntax, Retry& retry) {
  describe_targets(syntax, retry.targets, "dead");
  syntax.name("--from", "STEP", "Run this step and all after it again", retry.from);
  auto* body = syntax.text("--body", "BODY",
                           "Give the job this body; - reads it from standard input", retry.body);
  syntax.text("--body-file", "FILE", "Give the job this file's bytes as its body", retry.body_file)
      ->excludes(body);
  syntax.literal(retry.client);
}

void complete(Retry& retry) {
  complete_targets("retry", retry.targets);
  if (retry.targets.jobs.size() != 1 && !retry.targets.name) {
    if (retry.from) throw UsageError{"--from takes one job id"};
    if (retry.body || retry.body_file) throw UsageError{"a new body takes one job id"};
  }
  if (!retry.targets.selection.statuses) retry.targets.selection.statuses = {runtime::Status::dead};
}

void describe(Syntax syntax, Cancel& cancel) {
  describe_targets(syntax, cancel.targets, "unfinished");
  syntax.literal(cancel.client);
}

void complete(Cancel& cancel) { complete_targets("cancel", cancel.targets); }

void describe(Syntax syntax, Signal& signal) {
  describe_job_name(syntax, signal.job);
  syntax.name("--dedup", "K", "Drop it if the job has had a signal with this key", signal.dedup);
  // CLI11 reads the flags above first. With --name there is no id, and the other operands move up.
  const auto take = [&signal, taken = std::make_shared<int>(0)](Text text) {
    switch ((*taken)++ + (signal.job.name.empty() ? 0 : 1)) {
      case 0: signal.job.by_id = read_job_id(text); break;
      case 1: signal.name = read_name("NAME", text); break;
      case 2: signal.payload = text; break;
      default: throw UsageError{"signal takes either a job's id, or --queue and --name"};
    }
  };
  syntax.option("ID", "", "The job's id; left out with --name", take);
  syntax.option("NAME", "", "The signal's name", take);
  syntax.option("PAYLOAD", "", "What the job gets; - reads it from standard input", take);
}

void complete(Signal& signal) {
  check_chosen_job("signal", signal.job);
  if (signal.name.empty()) throw CLI::RequiredError{"NAME"};
}

void describe(Syntax syntax, Pause& pause) {
  syntax.text("QUEUE", "", "The queue", pause.queue)->required();
  syntax.flag("--in", "Refuse new jobs", pause.input);
  syntax.flag("--out", "Give workers no jobs (the default)", pause.output);
  syntax.literal(pause.client);
}

void describe(Syntax syntax, Resume& resume) {
  syntax.text("QUEUE", "", "The queue", resume.queue)->required();
  syntax.literal(resume.client);
}

void describe(Syntax syntax, Configure& configure) {
  syntax.text("QUEUE", "", "The queue", configure.queue)->required();
  syntax.list("SETTING...", "Each is NAME=VALUE; with none, it only reads", configure.settings);
  syntax.literal(configure.client);
  syntax.footer("Example:\n  muster configure mail concurrency=8 rate=100/1s");
}

void describe(Syntax syntax, Replay& replay) {
  syntax.text("QUEUE", "", "The queue", replay.queue)->required();
  describe_selection(syntax, replay.selection);
  describe_name_filter(syntax, replay.selection);
  syntax.text("--to", "QUEUE", "Add them to this queue instead", replay.to);
  syntax.name("--dedup", "NAME", "Within a day, a replay of this name adds each job once",
              replay.dedup);
  syntax.flag("--dry-run", "Only print the ids of the jobs", replay.dry_run);
  syntax.literal(replay.client);
  syntax.client(replay.client, "Print one JSON object a line");
  syntax.footer(
      "Without --status it takes the jobs that succeeded or died.\n\nExample:\n"
      "  muster replay invoices --since 2027-03-14T07:00:00Z --until 2027-03-14T09:30:00Z");
}

void complete(Replay& replay) {
  auto& [statuses, filter] = replay.selection;
  if (!filter.finished_from && !filter.finished_before)
    throw UsageError{"replay takes --since, --until or both"};
  if (filter.finished_before && filter.finished_from >= filter.finished_before)
    throw UsageError{"--since must be before --until"};
  if (!statuses) statuses = {runtime::Status::succeeded, runtime::Status::dead};
  if (!std::ranges::all_of(*statuses, runtime::is_finished))
    throw UsageError{"only jobs that have finished can be replayed"};
}

void describe(Syntax syntax, Export& request) {
  syntax.list("QUEUE", "The queues, or globs; without any, all of them", request.queues);
  describe_selection(syntax, request.selection);
  describe_name_filter(syntax, request.selection);
  syntax.client(request.client, "Changes nothing: it always prints JSON Lines");
  syntax.footer(
      "Without --status it takes the unfinished jobs, and leaves them where they are.\n"
      "Actors' states and timers go with them. To keep those still meanwhile, first run\n"
      "`muster pause QUEUE --in --out`.\n\n"
      "Example:\n  muster export 'mail.*' --status ready,dead > jobs.jsonl");
}

void complete(Export& request) {
  const auto& [statuses, filter] = request.selection;
  if (!statuses && (filter.finished_from || filter.finished_before))
    throw UsageError{"--since and --until are about finished jobs, so they need --status"};
}

void describe(Syntax syntax, Import& request) {
  syntax.text("FILE", "", "What `muster export` wrote; - is standard input", request.file)
      ->required();
  syntax.text("--to", "QUEUE", "Add them all to this queue instead", request.to);
  syntax.name("--name", "NAME", "Under a new name, jobs that were imported are added again",
              request.name);
  syntax.flag("--force", "Import actors even if they changed during their export", request.force);
  syntax.literal(request.client);
  syntax.footer(
      "The whole file is checked first. For 7 days, running it again adds only what is missing.");
}

void describe(Syntax syntax, Top& top) {
  syntax.duration("--interval", "The pause between two looks (1s)", top.interval, 100ms);
  syntax.flag("--once", "Print one look and exit, as it does without a terminal", top.once);
  syntax.client(top.client, "Print one look as JSON");
}

}  // namespace

void add_job_commands(Subcommands& all) {
  all.add<Add>("add", "Add jobs, and print their ids", describe, complete);
  all.add<Work>("work", "Run a command for each job", describe, complete);
  add_outbox_command(all);
  all.add<Show>("show", "Show a job", describe, complete);
  all.add<Find>("find", "Print the id of the job that has a name", describe);
  all.add<Logs>("logs", "Print a job's log, or another of its streams", describe, complete);
  all.add<Queues>("queues", "List the queues, with their jobs by status");
  all.add<Top>("top", "Watch the queues, failures, nodes and restarts", describe);
  all.add<Jobs>("jobs", "List the jobs of a queue, tenant, key, name or worker", describe,
                complete);
  all.add<Retry>("retry", "Make dead jobs ready again", describe, complete);
  all.add<Replay>("replay", "Add the jobs that finished in a time range again", describe, complete);
  all.add<Export>("export", "Print jobs and actors as JSON Lines", describe, complete);
  all.add<Import>("import", "Add the jobs and actors of an export", describe);
  all.add<Cancel>("cancel", "Cancel jobs, with their descendants", describe, complete);
  all.add<Signal>("signal", "Send a signal to a job", describe, complete);
  all.add<Pause>("pause", "Pause a queue", describe);
  all.add<Resume>("resume", "End a queue's pause", describe);
  all.add<Configure>("configure", "Read or change a queue's settings", describe);
}

}  // namespace muster::cli
