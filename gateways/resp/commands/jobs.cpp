// Commands that add jobs, or act on them by id.

#include <array>

#include "gateways/resp/commands/new_job.hpp"
#include "gateways/resp/commands/selection.hpp"
#include "gateways/resp/table.hpp"
#include "runtime/model/overloaded.hpp"

namespace muster::resp {
namespace {

using namespace runtime;
using Action = Bulk::Action;

Plan add_job(Arguments& arguments, const Host& host) {
  Add add{.job = read_new_job(arguments)};
  // The router has a limit of its own on how long an add may take.
  arguments.timeout("the timeout");
  std::uint64_t copies = 1;
  while (arguments.more()) {
    if (arguments.accept("REPLICATE")) {
      copies = arguments.number("REPLICATE", 1, UINT16_MAX);
    } else if (arguments.accept("MAXLEN")) {
      add.max_length = arguments.number("MAXLEN", 1);
    } else if (arguments.accept("ONCE")) {
      add.once = arguments.name("ONCE");
    } else if (!arguments.accept("ASYNC") && !accept_job_option(arguments, add.job.options)) {
      arguments.refuse_unknown();
    }
  }
  if (copies > 1 && add.job.options.lease == Millis{0}) {
    arguments.refuse("RETRY 0 cannot be combined with REPLICATE above 1");
  }
  if (copies > 1 && copies > host.cluster_size()) {
    // As in Disque, a mistake in the job itself is named first.
    return refuse(
        check(Command{std::move(add)})
            .value_or(Error{ErrorCode::no_replicas, "REPLICATE " + std::to_string(copies) +
                                                        " needs more nodes than the cluster's " +
                                                        std::to_string(host.cluster_size())}));
  }
  return ask(Command{std::move(add)}, [](Response& response, const Added& added) {
    response.out.simple(to_string(added.id));
  });
}

template <Action action>
Plan act_on_jobs(Arguments& arguments, const Host& /*host*/) {
  if (!arguments.more()) return answer([](Response& response) { response.out.integer(0); });
  Bulk bulk{.action = action};
  bulk.jobs.reserve(arguments.left());
  while (arguments.more()) bulk.jobs.push_back(arguments.job_ref());
  return ask(Command{std::move(bulk)}, as_count);
}

/// Reads `queue [COUNT n]` and a selection.
ActOnJobs read_bulk(Arguments& arguments, Action action, Selection& selection) {
  ActOnJobs bulk{.scan = {.queue = std::string{arguments.text("QUEUE")}}, .action = action};
  while (arguments.more()) {
    if (arguments.accept("COUNT")) {
      bulk.count = arguments.number("COUNT", 1);
    } else if (!selection.accept(arguments)) {
      arguments.refuse_unknown();
    }
  }
  bulk.scan.statuses = selection.statuses();
  bulk.scan.filter = selection.filter;
  if (bulk.scan.statuses.empty()) bulk.count = 0;
  return bulk;
}

Plan redrive(Arguments& arguments, const Host& /*host*/) {
  if (arguments.accept("QUEUE")) {
    Selection selection;
    ActOnJobs bulk = read_bulk(arguments, Action::redrive, selection);
    if (!selection.names_statuses()) bulk.scan.statuses = {Status::dead};
    return by_itself(ask(std::move(bulk), as_count));
  }
  Bulk bulk{.action = Action::redrive};
  while (arguments.more()) {
    if (!arguments.accept("FROM")) {
      bulk.jobs.push_back(arguments.job_ref());
    } else if (bulk.jobs.size() == 1) {
      return ask(Command{Rewind{bulk.jobs.front().id, arguments.name("FROM")}}, as_count);
    } else {
      arguments.refuse("FROM needs exactly one job id before it");
    }
  }
  return ask(Command{std::move(bulk)}, as_count);
}

Plan cancel(Arguments& arguments, const Host& host) {
  if (!arguments.accept("QUEUE")) return act_on_jobs<Action::cancel>(arguments, host);
  Selection selection;
  return by_itself(ask(read_bulk(arguments, Action::cancel, selection), as_count));
}

Plan wait_job(Arguments& arguments, const Host& /*host*/) {
  return ask(
      AwaitJob{.id = arguments.job_id(), .wait = arguments.timeout("the timeout")},
      Overloaded{[](Response& response, Nothing) { response.out.null_array(); },
                 [](Response& response, const JobInfo& job) {
                   response.out.array(2);
                   response.out.bulk(name(job.status));
                   response.out.bulk(job.status == Status::succeeded ? job.result : job.error);
                 }});
}

constexpr auto job_rows = std::to_array<CommandSpec>({
    {"ADDJOB", 3, any, add_job,
     "queue body ms [DELAY d] [RETRY d] [TTL d] [MAXRUN d] [ATTEMPTS n] [BACKOFF d d] [MAXLEN n] "
     "[PRIORITY n] [AT time] [KEY k] [TENANT t] [NEEDS a=n,...] [UNIQUE k] [DEDUP k] [DEDUPFOR d] "
     "[DEBOUNCE k] [TRACEPARENT text] [ONCE name] [REPLICATE n] [ASYNC]",
     "Add a job to a queue"},
    {"ACKJOB", 0, any, act_on_jobs<Action::acknowledge>, "id...", "Finish jobs"},
    {"FASTACK", 0, any, act_on_jobs<Action::acknowledge>, "id...", "The same as ACKJOB"},
    {"NACK", 0, any, act_on_jobs<Action::nack>, "id...", "Give jobs back, to be retried at once"},
    {"ENQUEUE", 0, any, act_on_jobs<Action::enqueue>, "id...", "Make jobs ready now"},
    {"DEQUEUE", 0, any, act_on_jobs<Action::dequeue>, "id...", "Take ready jobs out of line"},
    {"DELJOB", 0, any, act_on_jobs<Action::remove>, "id...", "Forget jobs"},
    {"REDRIVE", 1, any, redrive, "id... | id FROM step | QUEUE queue [COUNT n] [filter...]",
     "Make dead, expired or parked jobs ready again"},
    {"CANCEL", 1, any, cancel, "id... | QUEUE queue [COUNT n] [filter...]",
     "Cancel unfinished jobs, with their descendants"},
    {"WAITJOB", 2, 2, wait_job, "id ms", "Wait for a job to finish"},
});

}  // namespace

constexpr CommandGroup job_commands{"jobs", job_rows};

}  // namespace muster::resp
