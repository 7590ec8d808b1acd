#include "protocol/operations/inspection.hpp"

#include <array>

#include "protocol/operations/queues.hpp"
#include "protocol/table.hpp"

namespace muster::protocol {
namespace {

using runtime::Millis;
using std::chrono::seconds;

constexpr auto job_details = std::to_array<std::pair<std::string_view, JobDetail>>(
    {{"id", JobDetail::id}, {"brief", JobDetail::brief}, {"all", JobDetail::all}});
constexpr auto queue_details =
    std::to_array<std::pair<std::string_view, bool>>({{"name", false}, {"all", true}});

/// What both scans have.
void scan_parameters(Parameters& in, auto& list) {
  in.argument<ScanCursor>("cursor", floating_cursor, list.scan.cursor).optional();
  in.option<HowMany>("COUNT n", list.scan.count);
  in.flag("BUSYLOOP", list.to_the_end).resp_only();
}

/// In Disque's order, because some clients read them by position.
void reply_disque_fields(ReplyVisitor& out, JobReport& report) {
  runtime::JobInfo& job = report.job;
  out.field("id", job.id);
  out.field("queue", job.queue);
  out.field("state", disque_state(job.status));
  out.field("repl", report.copies);
  out.converted(
      "ttl", job.expires_within,
      std::chrono::ceil<seconds>(job.expires_within.value_or(seconds{-1})),
      [](seconds ttl) { return ttl.count() < 0 ? std::nullopt : std::optional<Millis>{ttl}; });
  out.time<std::chrono::nanoseconds>("ctime", job.created);
  out.seconds("delay", job.delay);
  out.seconds("retry", job.lease);  // Rounded up, since 0 would say that it runs at most once.
  out.field("nacks", job.tally.nacks);
  out.field("additional-deliveries", job.tally.additional_deliveries);
  out.list("nodes-delivered", report.nodes);
  out.empty_list("nodes-confirmed");  // Disque has some only while it makes or deletes the copies.
  out.field("next-requeue-within", job.requeue_within);
  out.field("next-awake-within", report.next_timer);
  out.payload("body", job.body);
}

}  // namespace

void reply_job(ReplyVisitor& out, JobReport& report) {
  runtime::JobInfo& job = report.job;
  out.record();
  reply_disque_fields(out, report);

  out.field("status", job.status);
  out.field("attempt", job.attempt);
  out.field("result", job.result, {.type = Leaf::Type::payload, .encoding = "result-encoding"});
  out.field("error", job.error);
  out.field("progress", job.progress);
  out.field("waiting-for", job.waiting_for);
  out.field("attempts", job.attempts);
  out.field("failures", job.tally.failures);
  out.field("crashes", job.tally.crashes);
  out.field("lapses", job.tally.lapses);
  out.field("releases", job.tally.releases);
  out.time_or_null("finished-at", job.finished);

  runtime::Scheduling& scheduling = out.open(job.scheduling);
  out.field("priority", scheduling.priority);
  out.field("key", scheduling.key);
  out.field("tenant", scheduling.tenant);
  out.field("needs", scheduling.needs);
  out.field("unique", scheduling.unique);
  out.field("dedup", scheduling.dedup);
  out.field("debounce", scheduling.debounce);
  out.field("traceparent", out.open(job.trace));
  out.field("worker", job.worker);
  out.converted("parent", job.parent, job.parent ? to_string(*job.parent) : "",
                [](std::string_view text) {
                  auto id = runtime::parse_job_id(text);
                  return id ? std::optional{*id} : std::nullopt;
                });
  out.field("steps", job.steps);
  out.field("children", job.children);
  out.field("children-finished", job.children_finished);
  out.zero_or_one("parked", job.parked);
  out.field("options", report.options);
  std::string name = *scheduling.name;
  out.field("name", name);
  if (out.reads() && !name.empty()) scheduling.name = std::move(name);
  std::vector<runtime::StreamInfo> streams = *job.streams;
  out.list("streams", streams, [](ReplyVisitor& item, runtime::StreamInfo& stream) {
    item.tuple();
    item.field("name", stream.name);
    item.field("next", stream.next);
  });
  if (out.reads() && !streams.empty()) job.streams = std::move(streams);
}

void reply_event(ReplyVisitor& out, runtime::Event& event) {
  out.record();
  out.time<Millis>("at", event.at);
  out.field("event", event.kind);
  out.field("attempt", event.attempt);
  out.field("name", event.name);
  out.field("worker", event.worker);
  out.field("detail", event.detail);
  std::optional<Millis> took = event.took ? std::optional{*event.took} : std::nullopt;
  if (out.has(took.has_value())) out.field("took-ms", took, {.sometimes = true});
  if (took) event.took = *took;
}

constexpr Spec<runtime::ShowJob, std::optional<JobReport>> get_job{
    {.command = "SHOW",
     .summary = "Describe a job",
     .roles = every_role,
     .scope = Scope::named,
     .route = {"getJob", "GET /jobs/{id}"},
     .absence = {"job", /*as_bulk=*/true}},
    [](Parameters& in, runtime::ShowJob& show) { in.job(show.id); },
    reply_job,
    by_planner};

constexpr Spec<runtime::FindJob, std::optional<runtime::Added>> find_job{
    {.command = "FINDJOB",
     .summary = "Find a job by its NAME",
     .roles = every_role,
     .scope = Scope::named,
     .route = {"findJob", "GET /queues/{queue}/names/{name}"},
     .absence = {"job", /*as_bulk=*/true}},
    [](Parameters& in, runtime::FindJob& find) {
      in.queue(find.queue);
      in.argument<Name>("name", "the job's name", find.name);
    },
    [](ReplyVisitor& out, runtime::Added& found) { out.field("id", found.id); }};

constexpr Spec<runtime::ShowHistory, std::optional<runtime::Timeline>> get_history{
    {.command = "HISTORY",
     .summary = "List what has happened to a job",
     .roles = every_role,
     .scope = Scope::named,
     .route = {"getHistory", "GET /jobs/{id}/history"},
     .absence = {"job"}},
    [](Parameters& in, runtime::ShowHistory& show) { in.job(show.id); },
    [](ReplyVisitor& out, runtime::Timeline& timeline) {
      out.list("events", timeline.events, reply_event);
    }};

constexpr Spec<ListJobs, JobListing> list_jobs{
    {.command = "JSCAN",
     .summary = "List jobs",
     .roles = readers,
     .scope = Scope::named,
     .route = {"listJobs", "GET /jobs"}},
    [](Parameters& in, ListJobs& list) {
      if (in.is_json()) list.detail = JobDetail::brief;
      scan_parameters(in, list);
      in.option<Text>("QUEUE queue", list.scan.queue).naming(Names::queue);
      in.option<Flag>("ORDERED", list.scan.in_order).resp_only();
      in.option<Flag>("LATEST", list.scan.only_latest);
      selection_options(in, list.selection);
      in.option<Choice<job_details>>("REPLY id|brief|all", list.detail).resp_only();
    },
    [](ReplyVisitor& out, JobListing& listing, const ListJobs& list) {
      out.tuple();
      out.cursor(listing.cursor);
      if (list.detail != JobDetail::id) return out.list("jobs", listing.jobs, reply_job);
      out.list("jobs", listing.ids,
               [](ReplyVisitor& item, runtime::JobId& id) { item.word("", id); });
    },
    by_planner};

constexpr Spec<ListQueues, QueueListing> list_queues{
    {.command = "QSCAN",
     .summary = "List queues",
     .roles = readers,
     .scope = Scope::named,
     .route = {"listQueues", "GET /queues"}},
    [](Parameters& in, ListQueues& list) {
      if (in.is_json()) list.with_details = true;
      scan_parameters(in, list);
      in.option<Number<>>("MINLEN n", list.shortest);
      in.option<Number<>>("MAXLEN n", list.longest);
      in.option<Number<>>("IMPORTRATE n", list.import_rate).resp_only();
      in.option<Choice<queue_details>>("REPLY name|all", list.with_details).resp_only();
    },
    [](ReplyVisitor& out, QueueListing& listing, const ListQueues& list) {
      out.tuple();
      out.cursor(listing.cursor);
      if (list.with_details) return out.list("queues", listing.queues, reply_queue);
      out.list("queues", listing.names);
    },
    by_planner};

constexpr auto inspection_specs =
    std::to_array<const AnySpec*>({&get_job, &find_job, &get_history, &list_jobs, &list_queues});
constexpr Group inspection_operations{"inspection", inspection_specs};

}  // namespace muster::protocol
