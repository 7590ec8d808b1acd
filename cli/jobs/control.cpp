// The commands that act on jobs which exist: retry, cancel and signal.

#include <fmt/core.h>

#include <span>

#include "cli/connect.hpp"
#include "cli/input/input.hpp"
#include "cli/jobs/bulk.hpp"
#include "cli/jobs/chosen_job.hpp"
#include "cli/jobs/upload.hpp"
#include "cli/output/json.hpp"
#include "cli/output/terminal.hpp"
#include "cli/scan.hpp"
#include "protocol/operations/jobs.hpp"
#include "protocol/operations/steps.hpp"

namespace muster::cli {
namespace {

/// Retrying or cancelling.
struct JobAction {
  const char* done;
  const protocol::Spec<protocol::JobsOfQueue, runtime::Count>& on_queue;
  std::function<runtime::Count(client::Client&, const runtime::JobId&)> on_job;
  /// The same, where there are several jobs.
  const protocol::Spec<protocol::JobIds, runtime::Count>& on_ids;
  /// Ends a sentence such as "ID is ready, ".
  std::string (*why_not)(const runtime::JobInfo& job);
};

std::string why_not_retried(const runtime::JobInfo& job) {
  using runtime::Status;
  if (job.status != Status::dead && job.status != Status::expired)
    return "and only a dead, expired or parked job can be retried";
  if (!job.waiting_for.empty()) return "but its undos are still running";
  if (const std::string& unique = job.scheduling->unique; !unique.empty())
    return fmt::format("but another job has its unique name '{}' now", runtime::printable(unique));
  if (!job.scheduling->affinity().empty())
    return "but its queue has been widened, and its key or name is on another shard now";
  return job.status == Status::expired ? "and to retry such a job needs feature level 3"
                                       : "but its undos were still running";
}

void say_why_not(client::Client& client, const JobAction& action, const GivenJob& given) {
  const auto found = client.call(protocol::get_job, {given.id});
  complain(found ? fmt::format("{} is {}, {}", given.text, name(found->job.status),
                               action.why_not(found->job))
                 : "there is no job " + given.text);
}

/// Each job has its own request, so that those for which nothing was done can be named. The first
/// finds a server, and the rest go in one pipeline.
std::uint64_t act_on_jobs(client::Client& client, const JobAction& action,
                          std::span<const GivenJob> jobs) {
  std::vector<runtime::Result<runtime::Count>> replies{action.on_job(client, jobs.front().id)};
  for (const GivenJob& job : jobs.subspan(1)) client.send(action.on_ids, {.jobs = {{job.id}}});
  while (replies.size() < jobs.size()) replies.push_back(client.receive(action.on_ids));

  std::uint64_t done = 0;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    if (!replies[i] && replies[i].error().code == runtime::ErrorCode::unavailable)
      replies[i] = action.on_job(client, jobs[i].id);
    if (client::accepted(std::move(replies[i])).jobs > 0) {
      ++done;
    } else {
      say_why_not(client, action, jobs[i]);
    }
  }
  return done;
}

std::uint64_t act_on_queue(client::Client& client, const ClientOptions& options,
                           const JobAction& action, const protocol::JobsOfQueue& jobs) {
  return await_bulk(options, action.done, jobs, [&](const client::Wait& wait) {
    return client.call(action.on_queue, jobs, wait).jobs;
  });
}

/// It acts on each queue in which a scan finds such a job, so that the server checks the filters
/// again at the moment of the change.
std::uint64_t act_on_all_queues(client::Client& client, const ClientOptions& options,
                                const JobAction& action, const Targets& targets) {
  const std::uint64_t most = targets.count ? *targets.count : INT64_MAX;
  std::uint64_t done = 0;
  std::set<std::string> seen;
  const auto take = [&](const protocol::JobListing& page) {
    for (const protocol::JobReport& report : page.jobs) {
      if (done < most && seen.insert(report.job.queue).second)
        done += act_on_queue(client, options, action,
                             {report.job.queue, most - done, targets.selection});
    }
    return done < most;
  };
  scan_pages(client, protocol::list_jobs, {{}, targets.selection, protocol::JobDetail::brief},
             take);
  return done;
}

int act_on(const Targets& targets, const JobAction& action, const ClientOptions& options) {
  auto client = connect(options);
  std::uint64_t done = 0;
  std::vector<GivenJob> given = targets.jobs;
  if (targets.queue && targets.name) {
    given = {resolve(client, {.in_queue = *targets.queue, .name = *targets.name})};
  } else if (targets.queue) {
    done =
        act_on_queue(client, options, action, {*targets.queue, targets.count, targets.selection});
  } else if (targets.all_queues) {
    done = act_on_all_queues(client, options, action, targets);
  }
  std::set<std::string> asked;
  std::erase_if(given, [&](const GivenJob& job) { return !asked.insert(job.text).second; });
  for (std::size_t first = 0; first < given.size(); first += upload_batch) {
    const std::size_t count = std::min(upload_batch, given.size() - first);
    done += act_on_jobs(client, action, std::span{given}.subspan(first, count));
  }
  print(options.json ? fmt::format("{{\"{}\":{}}}\n", action.done, done)
                     : fmt::format("{} {}\n", action.done, runtime::counted(done, "job", "jobs")));
  return done < asked.size() ? exit_failure : exit_success;
}

}  // namespace

int run(const Retry& retry) {
  std::optional<std::string> body;
  if (retry.body) body = read_operand(*retry.body);
  if (retry.body_file) body = Input{*retry.body_file}.read_all(runtime::limits::body_bytes);
  const auto on_job = [&](client::Client& client, const runtime::JobId& id) {
    if (body) return client.call(protocol::redrive_job, {id, body, retry.from});
    return retry.from ? client.call(protocol::rewind_job, {id, *retry.from})
                      : client.call(protocol::redrive_jobs, {.jobs = {{id}}});
  };
  return act_on(
      retry.targets,
      {"retried", protocol::redrive_queue, on_job, protocol::redrive_jobs, why_not_retried},
      retry.client);
}

int run(const Cancel& cancel) {
  const auto on_job = [](client::Client& client, const runtime::JobId& id) {
    return client.call(protocol::cancel_jobs, {.jobs = {{id}}});
  };
  const auto why_not = [](const runtime::JobInfo& /*job*/) -> std::string {
    return "and only an unfinished job can be cancelled";
  };
  return act_on(cancel.targets,
                {"cancelled", protocol::cancel_queue, on_job, protocol::cancel_jobs, why_not},
                cancel.client);
}

int run(const Signal& signal) {
  const std::string payload = read_operand(signal.payload);
  auto client = connect(signal.client);
  const GivenJob job = resolve(client, signal.job);
  runtime::Signal request{job.id, signal.name, payload};
  if (!signal.dedup.empty()) request.dedup = signal.dedup;
  client.call(protocol::signal_job, std::move(request));
  if (signal.client.json) print_done(signal.client, "signalled", job.text);
  return exit_success;
}

}  // namespace muster::cli
