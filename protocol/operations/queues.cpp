#include "protocol/operations/queues.hpp"

#include <array>

#include "protocol/table.hpp"

namespace muster::protocol {
namespace {

using runtime::QueueInfo;
using runtime::ShowQueue;

void one_queue(Parameters& in, ShowQueue& show) { in.queue(show.queue); }

/// Below zero, it asks for the newest jobs first.
struct PeekCount {
  static constexpr Kind kind = Kind::number;
  static void read(Arguments& in, runtime::PeekQueue& peek, What what) {
    const std::string_view word = in.text(what);
    peek.newest_first = word.starts_with('-');
    const auto count = runtime::parse_number(word.substr(peek.newest_first ? 1 : 0));
    if (!count) in.refuse_value(what, "a whole number");
    peek.count = static_cast<std::uint32_t>(std::min<std::uint64_t>(count.value_or(0), UINT32_MAX));
  }
  static void spell(const runtime::PeekQueue& peek, Spelling& out) {
    out.add({(peek.newest_first ? "-" : "") + std::to_string(peek.count)});
  }
};

struct PauseWord {
  static constexpr Kind kind = Kind::text;
  static void read(Arguments& in, std::optional<runtime::Pause>& pause, What /*what*/) {
    if (in.accept("in")) {
      pause = {.in = true, .out = pause && pause->out};
    } else if (in.accept("out")) {
      pause = {.in = pause && pause->in, .out = true};
    } else if (in.accept("all")) {
      pause = {.in = true, .out = true};
    } else if (in.accept("none")) {
      pause = runtime::Pause{};
    } else if (!in.accept("state") && !in.accept("bcast")) {
      in.refuse_unknown();
    }
  }
  static void spell(const std::optional<runtime::Pause>& pause, Spelling& out) {
    out.add({pause ? to_wire(*pause) : "state"});
  }
};

struct RateLimit {
  static constexpr Kind kind = Kind::text;
  static runtime::Rate read(Arguments& in, What what) {
    const auto rate = runtime::parse_rate(in.text(what));
    if (!rate) in.refuse_value(what, runtime::rate_syntax);
    return rate.value_or(runtime::Rate{});
  }
  static std::string spell(runtime::Rate rate) { return to_string(rate); }
};

void reply_tenant(ReplyVisitor& out, runtime::TenantInfo& tenant) {
  std::optional<runtime::Rate>& rate = tenant.limits.rate;
  out.record();
  out.field("tenant", tenant.name);
  out.field("concurrency", tenant.limits.concurrency);
  out.converted("rate", rate, rate ? std::optional{to_string(*rate)} : std::nullopt,
                [](const auto& text) { return text ? runtime::parse_rate(*text) : std::nullopt; });
  out.field("running", tenant.running);
  out.field("ready", tenant.ready);
}

}  // namespace

/// Disque's fields come first and in its order, because some clients read them by position.
void reply_queue(ReplyVisitor& out, QueueInfo& queue) {
  out.record();
  out.field("name", queue.name);
  out.field("len", queue.counts[runtime::Status::ready]);
  out.seconds("age", queue.age, Rounding::down);
  out.seconds("idle", queue.idle, Rounding::down);
  out.field("blocked", queue.blocked);
  out.empty_list("import-from");
  out.field("import-rate", 0);
  out.field("jobs-in", queue.jobs_in);
  out.field("jobs-out", queue.jobs_out);
  out.field("pause", queue.pause);

  out.counts(queue.counts);
  out.field("oldest-ready-ms", queue.oldest_ready);

  bool is_declared = static_cast<bool>(queue.declared);
  if (out.has(is_declared)) out.field("sqs", is_declared, {.sometimes = true});
  if (out.reads() && is_declared) queue.declared.edit();

  // Only an actors' queue has this field, which is how a client knows one.
  std::int64_t actors = has_actors(queue) ? to_wire(*queue.actors) : -1;
  if (out.has(actors >= 0)) out.field("actors", actors, {.sometimes = true});
  if (!out.reads() || actors < 0) return;
  queue.actors = static_cast<std::uint64_t>(actors);
  queue.settings.actors = true;
}

constexpr Spec<ShowQueue, QueueInfo> get_queue_length{
    {.command = "QLEN",
     .summary = "Count a queue's ready jobs",
     .roles = every_role,
     .scope = Scope::named,
     .route = {"getQueueLength", "GET /queues/{queue}/length"}},
    one_queue,
    [](ReplyVisitor& out, QueueInfo& queue) {
      out.field("length", queue.counts[runtime::Status::ready]);
    }};

constexpr Spec<ShowQueue, std::optional<QueueInfo>> get_queue{
    {.command = "QSTAT",
     .summary = "Describe a queue",
     .roles = every_role,
     .scope = Scope::named,
     .route = {"getQueue", "GET /queues/{queue}"},
     .absence = {"queue"}},
    one_queue,
    reply_queue};

constexpr Spec<runtime::PeekQueue, runtime::JobPage> peek_queue{
    {.command = "QPEEK",
     .summary = "List ready jobs without taking them",
     .roles = readers,
     .scope = Scope::named,
     .route = {"peekQueue", "GET /queues/{queue}/peek"}},
    [](Parameters& in, runtime::PeekQueue& peek) {
      if (in.is_json()) peek.count = 10;
      in.queue(peek.queue);
      in.argument<PeekCount>("count", "the count", peek).optional(in.is_json());
    },
    [](ReplyVisitor& out, runtime::JobPage& page) {
      out.list("jobs", page.jobs, [](ReplyVisitor& item, runtime::JobInfo& job) {
        item.tuple();
        item.field("queue", job.queue);
        item.field("id", job.id);
        item.payload("body", job.body);
      });
    },
    [](runtime::PeekQueue& peek) -> Submission {
      if (peek.count == 0) return runtime::Reply{runtime::JobPage{}};
      return to_operation(std::move(peek));
    }};

constexpr Spec<PauseQueue, QueueInfo> pause_queue{
    {.command = "PAUSE",
     .summary = "Stop or resume a queue's input or output",
     .roles = {.reader = true, .producer = true, .worker = true, .only_to_ask = true},
     .scope = Scope::named,
     .route = {"pauseQueue", "PUT /queues/{queue}/pause"},
     .runs_alone = true},
    [](Parameters& in, PauseQueue& request) {
      in.queue(request.queue);
      Parameter& pause = in.argument<PauseWord>("pause", "", request.pause);
      if (!in.is_json()) pause.many().shown_as("in|out|all|none|state|bcast...");
    },
    [](ReplyVisitor& out, QueueInfo& queue, const PauseQueue& request) {
      queue.pause = request.pause.value_or(queue.pause);
      out.word("pause", queue.pause);
    },
    [](PauseQueue& request) -> Submission {
      if (!request.pause) return to_operation(ShowQueue{request.queue});
      return to_operation(runtime::SetPause{request.queue, *request.pause});
    }};

constexpr Spec<ShowQueue, QueueInfo> get_queue_settings{
    {.command = "QCONFIG",
     .summary = "Read or change a queue's settings",
     .roles = every_role,
     .scope = Scope::named,
     .route = {"getQueueSettings", "GET /queues/{queue}/settings"},
     .grammar = Grammar{"queue [name value]...", 1},
     .fits = [](const PackedWords& words) { return words.size() <= 2; }},
    one_queue,
    [](ReplyVisitor& out, QueueInfo& queue) {
      out.record();
      for (auto& [name, value] : describe(queue.settings)) out.setting(name, value, queue.settings);
    }};

constexpr Spec<ConfigureQueue, runtime::Done> configure_queue{
    {.command = "QCONFIG",
     .scope = Scope::named,
     .route = {"configureQueue", "PATCH /queues/{queue}/settings"},
     .runs_alone = true},
    [](Parameters& in, ConfigureQueue& request) {
      in.queue(request.queue);
      in.argument<decltype(request.changes)>("settings", "the setting", request.changes).many();
      in.reaches(request.changes.parsed.dead_letter_queue);
      in.reaches(request.changes.parsed.events_topic);
    },
    reply_ok,
    [](ConfigureQueue& request) -> Submission {
      return to_operation(runtime::Configure{request.queue, request.changes.parsed});
    }};

constexpr Spec<runtime::LimitTenant, runtime::Done> limit_tenant{
    {.command = "QLIMIT",
     .summary = "Give a tenant limits of its own, or take them away",
     .scope = Scope::named,
     .route = {"limitTenant", "PUT /queues/{queue}/tenants/{tenant}"},
     .repeatable = true},
    [](Parameters& in, runtime::LimitTenant& request) {
      in.queue(request.queue);
      in.argument<Name>("tenant", "the tenant", request.tenant);
      in.option<Number<0, UINT32_MAX>>("CONCURRENCY n", request.limits.concurrency);
      in.option<RateLimit>("RATE n/d", request.limits.rate);
    },
    reply_ok};

constexpr Spec<runtime::ListTenants, runtime::TenantList> list_tenants{
    {.command = "QLIMITS",
     .summary = "List the tenants that have limits of their own",
     .roles = readers,
     .scope = Scope::named,
     .route = {"listTenants", "GET /queues/{queue}/tenants"}},
    [](Parameters& in, runtime::ListTenants& list) { in.queue(list.queue); },
    [](ReplyVisitor& out, runtime::TenantList& list) {
      out.list("tenants", list.tenants, reply_tenant);
    }};

constexpr Spec<runtime::DropQueue, runtime::Count> delete_queue{
    {.command = "QDELETE",
     .summary = "Delete a queue with all that it has",
     .scope = Scope::named,
     .route = {"deleteQueue", "DELETE /queues/{queue}"},
     .runs_alone = true},
    [](Parameters& in, runtime::DropQueue& drop) { in.queue(drop.queue); },
    reply_count};

constexpr auto queue_specs = std::to_array<const AnySpec*>(
    {&get_queue_length, &get_queue, &peek_queue, &pause_queue, &get_queue_settings,
     &configure_queue, &limit_tenant, &list_tenants, &delete_queue});
constexpr Group queue_operations{"queues", queue_specs};

}  // namespace muster::protocol
