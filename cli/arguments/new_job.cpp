// The options of a new job, which several subcommands take.

#include "cli/arguments/subcommands.hpp"

namespace muster::cli {
namespace {

void read_backoff(std::string_view text, runtime::JobOptions& options) {
  const std::size_t colon = text.find(':');
  options.backoff_min = read_duration("--backoff", text.substr(0, colon));
  options.backoff_max = colon == text.npos ? *options.backoff_min
                                           : read_duration("--backoff", text.substr(colon + 1));
}

}  // namespace

void describe_backoff(Syntax& syntax, runtime::JobOptions& job) {
  syntax.option("--backoff", "D[:D]", "Pause after a failure: fixed, or doubling (1s:1h)",
                [&job](Text text) { read_backoff(text, job); });
}

/// The options of every new job.
void describe_job(Syntax& syntax, runtime::JobOptions& job) {
  runtime::Scheduling& scheduling = job.scheduling.edit();
  syntax.duration("--delay", "Do not run it sooner than this", job.delay);
  syntax.duration("--ttl", "Expire it if it is unfinished after this (never)", job.ttl, 1ms);
  syntax.duration("--lease", "Lease, unless the worker names one; 0 is at most once", job.lease);
  syntax.number("--attempts", "Attempts before it is dead (25)", job.attempts);
  describe_backoff(syntax, job);
  syntax.duration("--max-run", "Longest time for one attempt (12h)", job.max_run, 1ms);
  syntax.option("--priority", "N", "Higher runs first (0)", [&scheduling](Text text) {
    scheduling.priority = read_priority("--priority", text);
  });
  syntax.name("--key", "K", "Jobs of one key run one at a time, in order", scheduling.key);
  syntax.name("--tenant", "T", "Tenants take turns", scheduling.tenant);
  syntax.option("--needs", "NAME=N,...", "Only for a worker that offers this much",
                [&scheduling](Text text) {
                  auto needs = runtime::parse_resources(text);
                  if (!needs) throw UsageError{"--needs: " + needs.error().message};
                  scheduling.needs = std::move(*needs);
                });
  syntax.option("--traceparent", "TEXT", "The W3C trace that it belongs to",
                [&job](Text text) { job.trace = text; });
}

void describe_at(Syntax& syntax, runtime::JobOptions& job) {
  syntax.time("--at", "Do not run it before this time (RFC 3339)", job.scheduling.edit().at);
}

void describe_claims(Syntax& syntax, runtime::Scheduling& job) {
  syntax.name("--unique", "K", "Add none while a job of this name is unfinished", job.unique);
  syntax.name("--dedup", "K", "Add none if a job of this name was added lately", job.dedup);
  syntax.duration("--dedup-for", "How long --dedup remembers (10m)", job.dedup_for, 1ms);
  syntax.name("--debounce", "K", "Replace the job of this name that has not started", job.debounce);
}

void describe_queue_and_body(Syntax& syntax, runtime::NewJob& job) {
  syntax.text("QUEUE", "", "The job's queue", job.queue)->required();
  syntax.text("BODY", "", "The job's body; - reads it from standard input", job.body);
}

}  // namespace muster::cli
