#include "protocol/operations/leases.hpp"

#include <array>

#include "protocol/operations/actor_change.hpp"
#include "protocol/operations/journal.hpp"
#include "protocol/operations/new_job.hpp"
#include "protocol/table.hpp"

namespace muster::protocol {
namespace {

/// The word that ends GETJOB's options.
struct FromWord : Flag {
  static void read(Arguments& in, LeaseJobs& /*request*/, What /*what*/) {
    if (!in.accept("FROM")) in.refuse_unknown();
    if (!in.more()) in.refuse("GETJOB needs FROM and at least one queue");
  }
  static void spell(const LeaseJobs& /*request*/, Spelling& out) { out.add({"FROM"}); }
};

/// A box that is either empty or set.
struct Presence : Flag {
  static void read(Arguments& /*in*/, auto& box, What /*what*/) { box.edit(); }
  static void spell(const auto& box, Spelling& out) { Flag::spell(static_cast<bool>(box), out); }
};

struct RunLength : Number<1, UINT32_MAX> {
  static void read(Arguments& in, LeaseJobs& request, What what) {
    request.fetch.lease.with_state.edit().run = Number::read(in, what);
    request.with_follows = true;
  }
  static void spell(const LeaseJobs& request, Spelling& out) {
    if (request.takes_runs()) out.add({Number::spell(request.fetch.lease.with_state->run)});
  }
};

void emitted_record(Parameters& in, runtime::AddRecord& record) {
  in.topic(record.topic);
  in.argument<Payload>("body", "the body", record.body);
  in.option<Text>("KEY k", record.key);
}

void finish_parameters(Parameters& in, runtime::Finish& finish) {
  in.token(finish.job);
  if (!in.has_options()) return;
  in.option<Payload>("RESULT r", finish.result);
  in.objects<whole_job>("THEN", finish.follow_ups);
  in.objects<emitted_record>("EMIT", finish.records);
  actor_change_options(in, finish.change);
  in.option<IdOfToken>("NEXT id", finish.next);
}

void lease_parameters(Parameters& in, LeaseJobs& request) {
  using runtime::Offers;
  runtime::Fetch& fetch = request.fetch;
  runtime::Lease& lease = fetch.lease;
  if (in.is_json()) {
    fetch.wait = runtime::Millis{0};
    lease.fenced = request.with_details = true;
  }
  in.flag("NOHANG", request.no_hang).resp_only();
  in.option<Timeout>("TIMEOUT ms", fetch.wait);
  in.option<HowMany>("COUNT n", lease.count);
  in.flag("WITHCOUNTERS", request.with_counters).resp_only();
  in.flag("WITHLEASE", lease.fenced).resp_only();
  in.flag("WITHDETAILS", request.with_details).resp_only();
  in.option<Presence>("WITHRECORD", lease.with_record);
  in.option<Boxed<Number<1>, &runtime::WithRecord::keeper>>("KEEPER n", lease.with_record);
  in.option<Presence>("WITHSTATE", lease.with_state);
  in.option<RunLength>("RUN n", request);
  in.option<Duration>("LEASE d", lease.duration);
  in.option<Boxed<Amounts, &Offers::free>>("OFFERS a=n,...", lease.offers);
  in.option<Boxed<Amounts, &Offers::capacity>>("CAPACITY a=n,...", lease.offers);
  in.flag("MATCH", fetch.match);
  in.option<Text>("WORKER name", lease.worker);
  in.argument<FromWord>("FROM", "", request).resp_only();
  in.argument<Text>("queues", "FROM", lease.queues)
      .many()
      .shown_as("queue...")
      .naming(fetch.match ? Names::glob : Names::queue);
  if (in.is_json()) in.objects<finish_parameters>("FINISHES", request.finishes).json_only();
}

void reply_resumption(ReplyVisitor& out, runtime::Grant& grant) {
  const Leaf sometimes{.sometimes = true};
  // Only a job that has the first of these has the others.
  std::optional<std::string> resumes;
  if (grant.resumption) {
    const std::optional<runtime::Fence>& fence = grant.resumption->resumes;
    resumes = fence ? to_string(runtime::JobRef{grant.id, fence}) : "";
  }
  out.field("resumes", resumes, sometimes);
  if (!resumes && !out.describes()) return;
  runtime::Resumption& resumption = grant.resumption.edit();
  if (auto token = runtime::parse_job_ref(resumes.value_or(""))) resumption.resumes = token->fence;
  out.sometimes_list("record", resumption.record.entries, reply_entry);
  out.field("record-next", resumption.record.next, sometimes);
  out.field("written", resumption.written, sometimes);
}

void reply_state(ReplyVisitor& out, runtime::GrantedState& state, const LeaseJobs& request) {
  const Leaf sometimes{.sometimes = true};
  out.optional_payload("state", state.value, {.sometimes = true, .encoding = state_encoding});
  if (out.has(state.withheld)) out.field("withheld", state.withheld, sometimes);
  if (out.has(request.takes_runs())) out.field("follows", state.follows, sometimes);
}

void reply_grant(ReplyVisitor& out, runtime::Grant& grant, const LeaseJobs& request) {
  out.tuple();
  out.field("queue", grant.queue);
  out.field("id", grant.id);
  out.payload("body", grant.body);
  out.record();
  if (request.with_counters) {
    out.field("nacks", grant.tally.nacks);
    out.field("additional-deliveries", grant.tally.additional_deliveries);
  }
  if (request.fetch.lease.fenced) {
    out.converted("lease", grant.fence, grant.token(), [](const runtime::JobRef& token) {
      if (!token.fence) throw MalformedReply{};
      return *token.fence;
    });
    out.field("attempt", grant.attempt);
    out.field("lease-ms", grant.lease);
  }
  if (request.with_details) {
    runtime::Scheduling& scheduling = out.open(grant.scheduling);
    out.field("key", scheduling.key);
    out.field("tenant", scheduling.tenant);
    out.field("needs", scheduling.needs);
    out.field("traceparent", out.open(grant.trace));
    out.field("steps", grant.steps);
    out.field("round", grant.round);
  }
  if (bool once = *grant.at_most_once; out.has(once)) {
    out.field("at-most-once", once, {.sometimes = true});
    if (once) grant.at_most_once = true;
  }
  if (out.has(static_cast<bool>(grant.resumption))) reply_resumption(out, grant);
  if (request.fetch.lease.with_state || out.describes())
    reply_state(out, out.open(grant.state), request);
}

struct StepNames {
  static constexpr Kind kind = Kind::text;
  static void read(Arguments& in, auto& box, What what) { box.edit().push_back(in.name(what)); }
  static void spell(const auto& box, Spelling& out) { spell_from<Name>(*box, out); }
};

}  // namespace

constexpr Spec<LeaseJobs, runtime::Leased> lease_jobs{
    {.command = "GETJOB",
     .summary = "Lease jobs, waiting for one if need be",
     .roles = workers,
     .scope = Scope::named,
     .route = {"leaseJobs", "POST /leases"}},
    lease_parameters,
    [](ReplyVisitor& out, runtime::Leased& leased, const LeaseJobs& request) {
      if (leased.grants.empty() && !out.is_json() && !out.reads()) return out.null_list();
      out.list("jobs", leased.grants, [&request](ReplyVisitor& item, runtime::Grant& grant) {
        reply_grant(item, grant, request);
      });
      if (std::vector finished = request.finished; !finished.empty() || out.describes())
        out.sometimes_list("finished", finished, reply_id);
    },
    [](LeaseJobs& request) -> Submission {
      if (request.fetch.lease.with_record && !request.fetch.lease.fenced)
        return runtime::Reply{runtime::Error{{}, "WITHRECORD and KEEPER need WITHLEASE"}};
      if (request.no_hang) request.fetch.wait = runtime::Millis{0};
      // The reply's fields go by what stays in the request.
      const auto with_state = request.fetch.lease.with_state;
      runtime::Operation fetch = to_operation(std::move(request.fetch));
      request.fetch.lease.with_state = with_state;
      return fetch;
    }};

constexpr Spec<runtime::Finish, runtime::Done> finish_job{
    {.command = "FINISH",
     .summary = "Finish a job, with its result, its follow-ups and its actor's new state",
     .roles = workers,
     .scope = Scope::named,
     .route = {"finishJob", "POST /leases/{token}/finish"},
     .repeatable = true},
    finish_parameters,
    reply_ok};

constexpr Spec<std::vector<runtime::Finish>, std::vector<IdOrRefusal>> finish_jobs{
    {.command = "FINISH",
     .roles = workers,
     .scope = Scope::named,
     .route = {"finishJobs", "POST /leases/finish"},
     .is_http_only = true},
    [](Parameters& in, std::vector<runtime::Finish>& finishes) {
      in.objects<finish_parameters>("FINISHES", finishes).optional(false);
    },
    reply_ids,
    by_planner};

constexpr Spec<RenewLeases, std::vector<Renewal>> renew_leases{
    {.command = "HEARTBEAT",
     .summary = "Extend leases",
     .roles = workers,
     .scope = Scope::named,
     .route = {"heartbeat", "POST /leases/heartbeat"},
     .repeatable = true},
    [](Parameters& in, RenewLeases& renew) {
      in.argument<Text>("leases", "the token", renew.tokens)
          .many()
          .shown_as("token...")
          .naming(Names::job);
    },
    [](ReplyVisitor& out, std::vector<Renewal>& renewals) {
      out.list("left-ms", renewals, [](ReplyVisitor& item, Renewal& renewal) {
        if (!item.refusal(renewal.error)) item.field("", renewal.left);
      });
    },
    by_planner};

constexpr Spec<runtime::Heartbeat, runtime::Renewed> extend_lease{
    {.command = "WORKING",
     .summary = "Extend one lease",
     .roles = workers,
     .scope = Scope::named,
     .route = {"extendLease", "POST /leases/{token}/extend"},
     .repeatable = true},
    [](Parameters& in, runtime::Heartbeat& heartbeat) {
      in.token(heartbeat.job);
      in.option<Duration>("LEASE d", heartbeat.duration);
      in.option<Text>("PROGRESS text", heartbeat.progress);
    },
    [](ReplyVisitor& out, runtime::Renewed& renewed, const runtime::Heartbeat& heartbeat) {
      // Disque answers with the job's RETRY, which is 0 for one that runs at most once.
      if (!heartbeat.job.fence && renewed.at_most_once) renewed.left = {};
      out.seconds("seconds", renewed.left);
    }};

constexpr Spec<runtime::Fail, runtime::Status> fail_job{
    {.command = "FAIL",
     .summary = "Fail an attempt",
     .roles = workers,
     .scope = Scope::named,
     .route = {"failJob", "POST /leases/{token}/fail"},
     .repeatable = true},
    [](Parameters& in, runtime::Fail& fail) {
      in.token(fail.job);
      in.option<Text>("ERROR text", fail.error);
      in.option<Duration>("DELAY d", fail.delay);
      in.flag("FATAL", fail.fatal);
      in.flag("CRASHED", fail.crashed);
      in.flag("PARK", fail.park);
      in.option<StepNames>("STEP name", fail.steps).many();
    },
    reply_status};

constexpr Spec<runtime::Release, runtime::Done> release_job{
    {.command = "RELEASE",
     .summary = "Hand a job back without using an attempt",
     .roles = workers,
     .scope = Scope::named,
     .route = {"releaseJob", "POST /leases/{token}/release"},
     .repeatable = true},
    [](Parameters& in, runtime::Release& release) {
      in.token(release.job);
      in.option<Duration>("DELAY d", release.delay);
      in.flag("UNDELIVERED", release.undelivered);
    },
    reply_ok};

constexpr auto lease_specs =
    std::to_array<const AnySpec*>({&lease_jobs, &finish_job, &finish_jobs, &renew_leases,
                                   &extend_lease, &fail_job, &release_job});
constexpr Group lease_operations{"leases", lease_specs};

}  // namespace muster::protocol
