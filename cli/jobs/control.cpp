// The commands that act on jobs which exist: retry, cancel and signal.

#include <fmt/core.h>
#include <unistd.h>

#include <future>

#include "cli/connect.hpp"
#include "cli/input/input.hpp"
#include "cli/jobs/chosen_job.hpp"
#include "cli/output/json.hpp"
#include "cli/output/progress.hpp"
#include "cli/output/terminal.hpp"
#include "cli/scan.hpp"
#include "protocol/operations/jobs.hpp"
#include "protocol/operations/queues.hpp"
#include "protocol/operations/steps.hpp"

namespace muster::cli {
namespace {

/// Retrying or cancelling.
struct JobAction {
  const char* done;
  const protocol::Spec<protocol::JobsOfQueue, runtime::Count>& on_queue;
  std::function<runtime::Count(client::Client&, const runtime::JobId&)> on_job;
  /// Ends a sentence such as "ID is ready, ".
  std::string (*why_not)(const runtime::JobInfo& job);
};

/// The server is silent until it has been through all the jobs, so a second connection watches how
/// many are left.
std::uint64_t act_with_progress(const ClientOptions& options, const char* label,
                                const protocol::JobsOfQueue& jobs,
                                const std::function<std::uint64_t()>& act) {
  auto watcher = connect(options);
  const auto count_left = [&] {
    const auto queue = watcher.call(protocol::get_queue, {jobs.queue});
    return queue ? count_jobs(*queue, jobs.selection) : 0;
  };
  const std::uint64_t at_first = count_left();
  const std::uint64_t most = std::min(at_first, jobs.count.value_or(UINT32_MAX));
  ProgressBar progress{label, jobs.selection.filter.empty() ? most : 0};
  auto outcome = std::async(std::launch::async, act);
  try {
    while (outcome.wait_for(std::chrono::milliseconds{200}) != std::future_status::ready)
      progress.show(std::min(most, at_first - std::min(at_first, count_left())));
  } catch (const Failure&) {
    // Whatever is wrong, the outcome says it better.
  }
  return outcome.get();
}

std::string why_not_retried(const runtime::JobInfo& job) {
  using runtime::Status;
  if (job.status != Status::dead && job.status != Status::expired)
    return "and only a dead, expired or parked job can be retried";
  const std::string unique = runtime::printable(job.scheduling->unique);
  const bool waits = !job.waiting_for.empty();
  if (job.status == Status::expired && unique.empty() && !waits)
    return "and to retry such a job needs feature level 3";
  if (unique.empty() || waits) return "but its undos are still running";
  return fmt::format("but another job has its unique name '{}' now", unique);
}

/// Says why if nothing was done.
bool act_on_job(client::Client& client, const JobAction& action, const GivenJob& given) {
  if (action.on_job(client, given.id).jobs > 0) return true;
  const auto found = client.call(protocol::get_job, {given.id});
  complain(found ? fmt::format("{} is {}, {}", given.text, name(found->job.status),
                               action.why_not(found->job))
                 : "there is no job " + given.text);
  return false;
}

int act_on(const Targets& targets, const JobAction& action, const ClientOptions& options) {
  auto client = connect(options);
  std::uint64_t done = 0;
  std::vector<GivenJob> given = targets.jobs;
  if (targets.queue && targets.name) {
    given = {resolve(client, {.in_queue = *targets.queue, .name = *targets.name})};
  } else if (targets.queue) {
    const protocol::JobsOfQueue jobs{*targets.queue, targets.count, targets.selection};
    // There may be millions.
    const auto act = [&] {
      return client.call(action.on_queue, jobs, {std::chrono::minutes{10}}).jobs;
    };
    done = can_draw_on(STDERR_FILENO) ? act_with_progress(options, action.done, jobs, act) : act();
  }
  std::set<std::string> asked;
  for (const GivenJob& job : given) {
    if (asked.insert(job.text).second && act_on_job(client, action, job)) ++done;
  }
  print(options.json ? fmt::format("{{\"{}\":{}}}\n", action.done, done)
                     : fmt::format("{} {}\n", action.done, runtime::counted(done, "job", "jobs")));
  return done < asked.size() ? exit_failure : exit_success;
}

}  // namespace

int run(const Retry& retry) {
  const auto on_job = [&retry](client::Client& client, const runtime::JobId& id) {
    return retry.from ? client.call(protocol::rewind_job, {id, *retry.from})
                      : client.call(protocol::redrive_jobs, {.jobs = {{id}}});
  };
  return act_on(retry.targets, {"retried", protocol::redrive_queue, on_job, why_not_retried},
                retry.client);
}

int run(const Cancel& cancel) {
  const auto on_job = [](client::Client& client, const runtime::JobId& id) {
    return client.call(protocol::cancel_jobs, {.jobs = {{id}}});
  };
  const auto why_not = [](const runtime::JobInfo& /*job*/) -> std::string {
    return "and only an unfinished job can be cancelled";
  };
  return act_on(cancel.targets, {"cancelled", protocol::cancel_queue, on_job, why_not},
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
