#include "gateways/resp/commands/records.hpp"

#include <algorithm>
#include <chrono>

namespace muster::resp {
namespace {

using namespace runtime;
using std::chrono::floor;
using std::chrono::nanoseconds;
using std::chrono::seconds;

/// Rounds up, since a `retry` of 0 would say that the job runs at most once.
std::int64_t whole_seconds(Millis duration) { return std::chrono::ceil<seconds>(duration).count(); }

void millis_or_null(Writer& out, std::string_view name, std::optional<Millis> value) {
  out.bulk(name);
  if (value) {
    out.integer(value->count());
  } else {
    out.null_bulk();
  }
}

Millis next_timer(const JobInfo& job) {
  if (!job.requeue_within) return job.expires_within.value_or(Millis{0});
  return std::min(*job.requeue_within, job.expires_within.value_or(Millis::max()));
}

/// Those that the other fields round, mix with the queue's settings, or leave out.
std::string own_options(const JobOptions& options) {
  std::string text;
  const auto add = [&](const char* name, const std::string& value) {
    text.append(text.empty() ? "" : ",").append(name).append("=").append(value);
  };
  const auto duration = [&](const char* name, std::optional<Millis> value) {
    if (value) add(name, format_duration(*value));
  };
  if (const auto& at = options.scheduling->at) add("at", format_time(*at));
  duration("ttl", options.ttl);
  duration("lease", options.lease);
  duration("max-run", options.max_run);
  if (options.attempts) add("attempts", std::to_string(*options.attempts));
  duration("backoff-min", options.backoff_min);
  duration("backoff-max", options.backoff_max);
  duration("dedup-for", options.scheduling->dedup_for);
  return text;
}

}  // namespace

void write_job(Writer& out, const JobInfo& job, const Host& host) {
  constexpr std::size_t fields = 42;
  const auto& holders = host.cluster().shards.at(job.id.shard);
  out.array(2 * fields);
  out.field("id", to_string(job.id));
  out.field("queue", job.queue);
  out.field("state", disque_state(job.status));
  out.field("repl", holders.voters.size());
  out.field("ttl", job.expires_within ? whole_seconds(*job.expires_within) : -1);
  out.field("ctime", nanoseconds{job.created.time_since_epoch()}.count());
  out.field("delay", whole_seconds(job.delay));
  out.field("retry", whole_seconds(job.lease));
  out.field("nacks", job.tally.nacks);
  out.field("additional-deliveries", job.tally.additional_deliveries);
  out.bulk("nodes-delivered");
  out.array(holders.voters.size() + holders.standbys.size());
  for (const NodeId node : holders.voters) out.bulk(node_name(node));
  for (const NodeId node : holders.standbys) out.bulk(node_name(node));
  out.bulk("nodes-confirmed");  // Disque fills it only while it is making or deleting the copies.
  out.array(0);
  millis_or_null(out, "next-requeue-within", job.requeue_within);
  out.field("next-awake-within", next_timer(job).count());
  out.field("body", job.body);

  out.field("status", name(job.status));
  out.field("attempt", job.attempt);
  out.field("result", job.result);
  out.field("error", job.error);
  out.field("progress", job.progress);
  out.field("waiting-for", job.waiting_for);
  out.field("attempts", job.attempts);
  out.field("failures", job.tally.failures);
  out.field("crashes", job.tally.crashes);
  out.field("lapses", job.tally.lapses);
  out.field("releases", job.tally.releases);
  std::optional<Millis> finished;
  if (job.finished) finished = floor<Millis>(job.finished->time_since_epoch());
  millis_or_null(out, "finished-at", finished);

  const Scheduling& scheduling = *job.scheduling;
  out.field("priority", scheduling.priority);
  out.field("key", scheduling.key);
  out.field("tenant", scheduling.tenant);
  out.field("needs", to_string(scheduling.needs));
  out.field("unique", scheduling.unique);
  out.field("dedup", scheduling.dedup);
  out.field("debounce", scheduling.debounce);
  out.field("traceparent", *job.trace);
  out.field("worker", job.worker);
  out.field("parent", job.parent ? to_string(*job.parent) : "");
  out.field("steps", job.steps);
  out.field("children", job.children);
  out.field("children-finished", job.children_finished);
  out.field("parked", job.parked ? 1 : 0);
  out.field("options", own_options(*job.options));
}

void write_event(Writer& out, const Event& event) {
  constexpr std::size_t fields = 6;
  out.array(2 * fields);
  out.field("at", floor<Millis>(event.at.time_since_epoch()).count());
  out.field("event", name(event.kind));
  out.field("attempt", event.attempt);
  out.field("name", event.name);
  out.field("worker", event.worker);
  out.field("detail", event.detail);
}

void write_queue(Writer& out, const QueueInfo& queue) {
  constexpr std::size_t fields = 11 + status_count;
  out.array(2 * fields);
  out.field("name", queue.name);
  out.field("len", queue.counts[Status::ready]);
  out.field("age", floor<seconds>(queue.age).count());
  out.field("idle", floor<seconds>(queue.idle).count());
  out.field("blocked", queue.blocked);
  out.bulk("import-from");
  out.array(0);
  out.field("import-rate", 0);
  out.field("jobs-in", queue.jobs_in);
  out.field("jobs-out", queue.jobs_out);
  out.field("pause", pause_name(queue.pause));

  for (const Status status : all_statuses) out.field(name(status), queue.counts[status]);
  out.field("oldest-ready-ms", queue.oldest_ready.count());
}

std::string_view disque_state(Status status) {
  if (is_finished(status)) return "acked";
  return status == Status::ready ? "queued" : "active";
}

std::string_view pause_name(Pause pause) {
  if (pause.in) return pause.out ? "all" : "in";
  return pause.out ? "out" : "none";
}

}  // namespace muster::resp
