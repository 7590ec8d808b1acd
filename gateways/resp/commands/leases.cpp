// A worker's commands: take a job, keep it, and say how it went.

#include <array>

#include "gateways/resp/commands/new_job.hpp"
#include "gateways/resp/table.hpp"
#include "runtime/model/limits.hpp"

namespace muster::resp {
namespace {

using namespace runtime;

struct GrantFormat {
  bool with_counters = false;
  bool with_lease = false;
  bool with_details = false;

  void operator()(Response& response, const Leased& leased) const {
    Writer& out = response.out;
    if (leased.grants.empty()) return out.null_array();
    out.array(leased.grants.size());
    for (const Grant& grant : leased.grants) {
      out.array(3 + (with_counters ? 4 : 0) + (with_lease ? 6 : 0) + (with_details ? 12 : 0));
      out.bulk(grant.queue);
      out.bulk(to_string(grant.id));
      out.bulk(grant.body);
      if (with_counters) {
        out.field("nacks", grant.tally.nacks);
        out.field("additional-deliveries", grant.tally.additional_deliveries);
      }
      if (with_lease) {
        out.field("lease", to_string(grant.token()));
        out.field("attempt", grant.attempt);
        out.field("lease-ms", grant.lease.count());
      }
      if (with_details) {
        out.field("key", grant.scheduling->key);
        out.field("tenant", grant.scheduling->tenant);
        out.field("needs", to_string(grant.scheduling->needs));
        out.field("traceparent", *grant.trace);
        out.field("steps", grant.steps);
        out.field("round", grant.round);
      }
    }
  }
};

Plan get_job(Arguments& arguments, const Host& /*host*/) {
  Fetch fetch;
  GrantFormat format;
  bool may_block = true;
  while (arguments.more() && !arguments.accept("FROM")) {
    if (arguments.accept("NOHANG")) {
      may_block = false;
    } else if (arguments.accept("TIMEOUT")) {
      fetch.wait = arguments.timeout("TIMEOUT");
    } else if (arguments.accept("COUNT")) {
      fetch.lease.count = arguments.count("COUNT");
    } else if (arguments.accept("WITHCOUNTERS")) {
      format.with_counters = true;
    } else if (arguments.accept("WITHLEASE")) {
      format.with_lease = true;
    } else if (arguments.accept("LEASE")) {
      fetch.lease.duration = arguments.duration("LEASE");
    } else if (arguments.accept("WITHDETAILS")) {
      format.with_details = true;
    } else if (arguments.accept("OFFERS")) {
      fetch.lease.offers.edit().free = arguments.resources("OFFERS");
    } else if (arguments.accept("CAPACITY")) {
      fetch.lease.offers.edit().capacity = arguments.resources("CAPACITY");
    } else if (arguments.accept("MATCH")) {
      fetch.match = true;
    } else if (arguments.accept("WORKER")) {
      fetch.lease.worker = arguments.text("WORKER");
    } else {
      arguments.refuse_unknown();
    }
  }
  if (!arguments.more()) arguments.refuse("GETJOB needs FROM and at least one queue");
  while (arguments.more()) fetch.lease.queues.emplace_back(arguments.text("FROM"));
  fetch.lease.fenced = format.with_lease;
  if (!may_block) fetch.wait = Millis{0};
  return ask(std::move(fetch), format);
}

Plan working(Arguments& arguments, const Host& /*host*/) {
  Heartbeat heartbeat{.job = arguments.job_ref()};
  while (arguments.more()) {
    if (arguments.accept("LEASE")) {
      heartbeat.duration = arguments.duration("LEASE");
    } else if (arguments.accept("PROGRESS")) {
      heartbeat.progress = arguments.text("PROGRESS");
    } else {
      arguments.refuse_unknown();
    }
  }
  const bool bare_id = !heartbeat.job.fence;
  return ask(Command{std::move(heartbeat)}, [bare_id](Response& response, const Renewed& renewed) {
    // Disque answers with the job's RETRY, which is 0 for one that runs at most once.
    const Millis left = bare_id && renewed.at_most_once ? Millis{0} : renewed.left;
    response.out.integer(std::chrono::ceil<std::chrono::seconds>(left).count());
  });
}

/// Unlike WORKING, HEARTBEAT must never take hold of a job, as a bare id would.
Result<JobRef> parse_token(std::string_view text) {
  auto job = parse_job_ref(text);
  if (job && !job->fence) return bare_id_error();
  return job;
}

Plan heartbeat(Arguments& arguments, const Host& /*host*/) {
  if (arguments.left() > runtime::limits::jobs_per_command) {
    arguments.refuse({ErrorCode::too_big, "the command has " + std::to_string(arguments.left()) +
                                              " tokens; the limit is " +
                                              std::to_string(runtime::limits::jobs_per_command)});
  }
  // One bad token must not cost a worker its other leases, so each is answered on its own.
  Plan plan;
  std::vector<std::optional<Error>> refusals;
  while (arguments.more()) {
    std::optional<Error>& refusal = refusals.emplace_back();
    if (auto token = parse_token(arguments.text("the token"))) {
      plan.operations.emplace_back(Command{Heartbeat{.job = *token}});
    } else {
      refusal = std::move(token.error());
    }
  }
  plan.respond = [refusals = std::move(refusals)](Response& response) {
    response.out.array(refusals.size());
    auto reply = response.replies.begin();
    for (const std::optional<Error>& refusal : refusals) {
      if (refusal) {
        response.out.error(*refusal);
      } else if (const Reply& next = *reply++; std::holds_alternative<Error>(next)) {
        response.out.error(std::get<Error>(next));
      } else {
        response.out.integer(std::get<Renewed>(next).left.count());
      }
    }
  };
  return plan;
}

Plan finish(Arguments& arguments, const Host& /*host*/) {
  Finish command{.job = arguments.job_ref()};
  bool emitting = false;  // Whether options belong to the last EMIT, or to the last THEN.
  while (arguments.more()) {
    if (arguments.accept("RESULT")) {
      command.result = arguments.text("RESULT");
    } else if (arguments.accept("THEN")) {
      command.follow_ups.push_back(read_new_job(arguments));
      emitting = false;
    } else if (arguments.accept("EMIT")) {
      command.records.push_back(
          {std::string{arguments.text("the topic")}, std::string{arguments.text("the body")}});
      emitting = true;
    } else if (emitting && arguments.accept("KEY")) {
      command.records.back().key = arguments.text("KEY");
    } else if (emitting || command.follow_ups.empty() ||
               !accept_job_option(arguments, command.follow_ups.back().options)) {
      arguments.refuse_unknown();
    }
  }
  return ask(Command{std::move(command)}, as_ok);
}

Plan fail(Arguments& arguments, const Host& /*host*/) {
  Fail command{.job = arguments.job_ref()};
  while (arguments.more()) {
    if (arguments.accept("ERROR")) {
      command.error = arguments.text("ERROR");
    } else if (arguments.accept("DELAY")) {
      command.delay = arguments.duration("DELAY");
    } else if (arguments.accept("FATAL")) {
      command.fatal = true;
    } else if (arguments.accept("CRASHED")) {
      command.crashed = true;
    } else if (arguments.accept("PARK")) {
      command.park = true;
    } else {
      arguments.refuse_unknown();
    }
  }
  return ask(Command{std::move(command)}, as_status);
}

Plan release(Arguments& arguments, const Host& /*host*/) {
  Release command{.job = arguments.job_ref()};
  while (arguments.more()) {
    if (arguments.accept("DELAY")) {
      command.delay = arguments.duration("DELAY");
    } else if (arguments.accept("UNDELIVERED")) {
      command.undelivered = true;
    } else {
      arguments.refuse_unknown();
    }
  }
  return ask(Command{command}, as_ok);
}

constexpr auto lease_rows = std::to_array<CommandSpec>({
    {"GETJOB", 2, any, get_job,
     "[NOHANG] [TIMEOUT ms] [COUNT n] [WITHCOUNTERS] [WITHLEASE] [WITHDETAILS] [LEASE d] [OFFERS "
     "a=n,...] [CAPACITY a=n,...] [MATCH] [WORKER name] FROM queue...",
     "Lease jobs, waiting for one if need be"},
    {"FINISH", 1, any, finish,
     "token [RESULT r] [THEN queue body [option...]]... [EMIT topic body [KEY k]]...",
     "Finish a job, with its result and follow-ups"},
    {"HEARTBEAT", 1, any, heartbeat, "token...", "Extend leases"},
    {"WORKING", 1, any, working, "token [LEASE d] [PROGRESS text]", "Extend one lease"},
    {"FAIL", 1, any, fail, "token [ERROR text] [DELAY d] [FATAL] [CRASHED] [PARK]",
     "Fail an attempt"},
    {"RELEASE", 1, any, release, "token [DELAY d] [UNDELIVERED]",
     "Hand a job back without using an attempt"},
});

}  // namespace

constexpr CommandGroup lease_commands{"leases", lease_rows};

}  // namespace muster::resp
