#include "protocol/operations/new_job.hpp"

#include "runtime/model/limits.hpp"

namespace muster::protocol {
namespace {

using runtime::Scheduling;

struct Priority {
  static constexpr Kind kind = Kind::number;
  static std::int32_t read(Arguments& in, What what) {
    return in.integer(what, runtime::limits::priority);
  }
  static std::string spell(std::int32_t priority) { return std::to_string(priority); }
};

}  // namespace

void queue_and_body(Parameters& in, runtime::NewJob& job) {
  in.queue(job.queue);
  in.argument<Payload>("body", "the body", job.body);
}

void job_options(Parameters& in, runtime::JobOptions& options) {
  const std::size_t first = in.list.size();
  attempt_options(in, options);
  scheduling_options(in, options);
  in.group_from(first, "[option...]");
}

void attempt_options(Parameters& in, runtime::JobOptions& options) {
  in.option<Duration>("DELAY d", options.delay).labelled("delay", "Do not run it sooner than this");
  in.option<Duration>("RETRY d", options.lease)
      .labelled("lease", "Lease, unless the worker names one; 0 is at most once");
  in.option<Duration>("TTL d", options.ttl)
      .labelled("ttl", "Expire it if it is unfinished after this (never)");
  in.option<Duration>("MAXRUN d", options.max_run)
      .labelled("max-run", "Longest time for one attempt (12h)");
  in.option<Number<1, UINT32_MAX>>("ATTEMPTS n", options.attempts)
      .labelled("attempts", "Attempts before it is dead (25)");
  in.option<Backoff>("BACKOFF d d", options)
      .labelled("backoff", "Pause after a failure: fixed, or doubling (1s:1h)");
}

void scheduling_options(Parameters& in, runtime::JobOptions& options) {
  auto& box = options.scheduling;
  in.option<Boxed<Priority, &Scheduling::priority>>("PRIORITY n", box)
      .labelled("priority", "Higher runs first (0)");
  in.option<Boxed<Time, &Scheduling::at>>("AT time", box)
      .labelled("at", "Do not run it before this time (RFC 3339)");
  in.option<Boxed<Name, &Scheduling::key>>("KEY k", box)
      .labelled("key", "Jobs of one key run one at a time, in order");
  in.option<Boxed<Name, &Scheduling::tenant>>("TENANT t", box)
      .labelled("tenant", "Tenants take turns");
  in.option<Boxed<Amounts, &Scheduling::needs>>("NEEDS a=n,...", box)
      .labelled("needs", "Only for a worker that offers this much");
  in.option<Boxed<Name, &Scheduling::unique>>("UNIQUE k", box)
      .labelled("unique", "Add none while a job of this name is unfinished");
  in.option<Boxed<Name, &Scheduling::dedup>>("DEDUP k", box)
      .labelled("dedup", "Add none if a job of this name was added lately");
  in.option<Boxed<Duration, &Scheduling::dedup_for>>("DEDUPFOR d", box)
      .labelled("dedup-for", "How long --dedup remembers (10m)");
  in.option<Boxed<Name, &Scheduling::debounce>>("DEBOUNCE k", box)
      .labelled("debounce", "Replace the job of this name that has not started");
  in.option<Name>("TRACEPARENT text", options.trace)
      .labelled("traceparent", "The W3C trace that it belongs to");
}

std::string own_options(const runtime::JobOptions& options) {
  std::string text;
  const auto add = [&text](const char* label, const auto& value, auto spell) {
    if (value) text.append(text.empty() ? "" : ",").append(label).append("=").append(spell(*value));
  };
  add("at", options.scheduling->at, Time::spell);
  add("ttl", options.ttl, Duration::spell);
  add("lease", options.lease, Duration::spell);
  add("max-run", options.max_run, Duration::spell);
  add("attempts", options.attempts, Number<>::spell);
  add("backoff-min", options.backoff_min, Duration::spell);
  add("backoff-max", options.backoff_max, Duration::spell);
  add("dedup-for", options.scheduling->dedup_for, Duration::spell);
  return text;
}

}  // namespace muster::protocol
