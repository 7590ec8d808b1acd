#include "api/translate.hpp"

#include <utility>

#include "runtime/model/text.hpp"

namespace muster::detail {
namespace {

static_assert(static_cast<std::size_t>(Status::expired) + 1 == runtime::status_count &&
                  static_cast<int>(Status::dead) == static_cast<int>(runtime::Status::dead),
              "statuses are converted by number");

std::optional<runtime::WallTime> to_wall_time(
    std::optional<std::chrono::system_clock::time_point> time) {
  if (!time) return std::nullopt;
  return std::chrono::ceil<runtime::Micros>(*time);
}

std::optional<runtime::Rate> to_rate(std::optional<Rate> rate) {
  if (!rate) return std::nullopt;
  return rate->count == 0 ? runtime::Rate{} : runtime::Rate{rate->count, rate->period};
}

Resources to_amounts(const runtime::Resources& resources) {
  Resources amounts;
  for (const runtime::Resource& each : resources) amounts[each.name] = each.amount;
  return amounts;
}

/// A job that asks for none of it does not store it.
runtime::Box<runtime::Scheduling> to_scheduling(const JobOptions& options) {
  runtime::Scheduling scheduling{.priority = options.priority,
                                 .at = to_wall_time(options.at),
                                 .key = options.key,
                                 .tenant = options.tenant,
                                 .needs = to_runtime(options.needs),
                                 .unique = options.unique,
                                 .dedup = options.dedup,
                                 .debounce = options.debounce,
                                 .dedup_for = options.dedup_for};
  if (!options.name.empty()) scheduling.name = options.name;
  const bool plain = scheduling.priority == 0 && !scheduling.at && scheduling.affinity().empty() &&
                     scheduling.tenant.empty() && scheduling.needs.empty() && !scheduling.dedup_for;
  if (plain) return {};
  return scheduling;
}

}  // namespace

runtime::NewJob to_runtime(std::string_view queue, std::string body, const JobOptions& options) {
  runtime::Box<std::string> trace;
  if (!options.traceparent.empty()) trace = options.traceparent;
  return {.queue = std::string{queue},
          .body = std::move(body),
          .options = {.delay = options.delay,
                      .lease = options.at_most_once ? std::optional{Duration{0}} : std::nullopt,
                      .ttl = options.ttl,
                      .max_run = options.max_run,
                      .attempts = options.attempts,
                      .backoff_min = options.backoff_min,
                      .backoff_max = options.backoff_max,
                      .scheduling = to_scheduling(options),
                      .trace = std::move(trace)}};
}

runtime::QueueSettings to_runtime(const QueueSettings& settings) {
  return {.lease = settings.lease,
          .attempts = settings.attempts,
          .backoff_min = settings.backoff_min,
          .backoff_max = settings.backoff_max,
          .max_run = settings.max_run,
          .max_length = settings.max_length,
          .retention = settings.retention,
          .shards = settings.shards,
          .concurrency = settings.concurrency,
          .rate = to_rate(settings.rate),
          .tenant_concurrency = settings.tenant_concurrency,
          .tenant_rate = to_rate(settings.tenant_rate),
          .priority_aging = settings.priority_aging,
          .dedup_window = settings.dedup_window,
          .dead_letter_queue = settings.dead_letter_queue,
          .actors = settings.actors ? runtime::Since<3, bool>{true} : runtime::Since<3, bool>{}};
}

runtime::TenantLimits to_runtime(const TenantLimits& limits) {
  return {.concurrency = limits.concurrency, .rate = to_rate(limits.rate)};
}

runtime::ScanJobs to_runtime(std::string_view queue, const JobFilter& filter) {
  runtime::ScanJobs scan{.queue = std::string{queue},
                         .filter = {.tenant = filter.tenant,
                                    .key = filter.key,
                                    .error = filter.error,
                                    .finished_from = to_wall_time(filter.finished_from),
                                    .finished_before = to_wall_time(filter.finished_before)}};
  if (filter.name) scan.filter.name = *filter.name;
  if (filter.worker) scan.filter.worker = *filter.worker;
  if (filter.status) scan.statuses = {to_runtime(*filter.status)};
  return scan;
}

runtime::Resources to_runtime(const Resources& resources) {
  runtime::Resources list;
  for (const auto& [name, amount] : resources) {
    if (amount > 0) list.push_back({name, amount});
  }
  return list;
}

runtime::Status to_runtime(Status status) { return static_cast<runtime::Status>(status); }

Status to_public(runtime::Status status) { return static_cast<Status>(status); }

JobOptions to_public(const runtime::JobOptions& options) {
  const runtime::Scheduling& scheduling = *options.scheduling;
  return {.delay = options.delay,
          .attempts = options.attempts,
          .backoff_min = options.backoff_min,
          .backoff_max = options.backoff_max,
          .max_run = options.max_run,
          .ttl = options.ttl,
          .at_most_once = options.lease == Duration{0},
          .at = scheduling.at,
          .priority = scheduling.priority,
          .key = scheduling.key,
          .tenant = scheduling.tenant,
          .needs = to_amounts(scheduling.needs),
          .unique = scheduling.unique,
          .debounce = scheduling.debounce,
          .dedup = scheduling.dedup,
          .dedup_for = scheduling.dedup_for,
          .traceparent = *options.trace,
          .name = *scheduling.name};
}

JobInfo to_public(runtime::JobInfo job) {
  return {.id = runtime::to_string(job.id),
          .queue = std::move(job.queue),
          .status = to_public(job.status),
          .attempt = job.attempt,
          .attempts = job.attempts,
          .failures = job.tally.failures,
          .crashes = job.tally.crashes,
          .lapses = job.tally.lapses,
          .releases = job.tally.releases,
          .created = job.created,
          .finished = job.finished,
          .progress = std::move(job.progress),
          .error = std::move(job.error),
          .body = std::move(job.body),
          .result = std::move(job.result),
          .waiting_for = std::move(job.waiting_for),
          .parked = job.parked,
          .priority = job.scheduling->priority,
          .key = job.scheduling->key,
          .tenant = job.scheduling->tenant,
          .needs = to_amounts(job.scheduling->needs),
          .traceparent = *job.trace,
          .worker = std::move(job.worker),
          .parent = job.parent ? std::optional{runtime::to_string(*job.parent)} : std::nullopt,
          .steps = job.steps,
          .children = job.children,
          .children_finished = job.children_finished,
          .name = *job.scheduling->name};
}

JobEvent to_public(runtime::Event event) {
  return {.at = event.at,
          .event = std::string{runtime::name(event.kind)},
          .attempt = event.attempt,
          .name = std::move(event.name),
          .worker = std::move(event.worker),
          .detail = std::move(event.detail),
          .took = event.took ? std::optional{*event.took} : std::nullopt};
}

QueueCounts to_public(const runtime::StatusCounts& counts) {
  using runtime::Status;
  return {.scheduled = counts[Status::scheduled],
          .ready = counts[Status::ready],
          .running = counts[Status::running],
          .waiting = counts[Status::waiting],
          .succeeded = counts[Status::succeeded],
          .dead = counts[Status::dead],
          .cancelled = counts[Status::cancelled],
          .expired = counts[Status::expired]};
}

Error failure_of(const runtime::JobInfo& job) {
  std::string message =
      "job " + to_string(job.id) + " is " + std::string{runtime::name(job.status)};
  if (!job.error.empty()) message += ": " + runtime::printable(job.error, 1'000);
  return {ErrorCode::job_failed, message};
}

}  // namespace muster::detail
