// The commands by which an operator steps in: retry, cancel, signal and restart.

#include <fmt/core.h>
#include <unistd.h>

#include <future>
#include <set>

#include "cli/commands.hpp"
#include "cli/jobs/job_words.hpp"
#include "cli/jobs/scan.hpp"
#include "cli/jobs/selection.hpp"
#include "cli/output/progress.hpp"
#include "cli/output/report.hpp"
#include "cli/output/terminal.hpp"
#include "client/client.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {
namespace {

/// What can be done to jobs, by their ids or in bulk.
struct Remedy {
  const char* command;
  const char* done;
  const char* suits;                      ///< The jobs that it is for.
  std::vector<runtime::Status> statuses;  ///< Those that it takes in bulk, unless others are named.
  Words after_id{};
};

/// The server is silent until it has been through all the jobs, so a second connection watches how
/// many are left.
std::int64_t act_with_progress(const ClientOptions& options, const Remedy& remedy,
                               const Targets& targets, const std::function<std::int64_t()>& act) {
  const auto& named = targets.selection.statuses;
  Client watcher{options};
  const auto count_left = [&] {
    return count_jobs(watcher.read({"QSTAT", targets.queue.value_or("")}),
                      named.empty() ? remedy.statuses : named);
  };
  const std::uint64_t at_first = count_left();
  const std::uint64_t most = std::min<std::uint64_t>(at_first, targets.count.value_or(UINT32_MAX));
  ProgressBar progress{remedy.done, has_filters(targets.selection) ? 0 : most};
  auto outcome = std::async(std::launch::async, act);
  try {
    while (outcome.wait_for(std::chrono::milliseconds{200}) != std::future_status::ready)
      progress.show(std::min(most, at_first - std::min(at_first, count_left())));
  } catch (const Failure&) {
    // Whatever is wrong, the outcome says it better.
  }
  return outcome.get();
}

std::int64_t remedy_queue(Client& client, const ClientOptions& options, const Remedy& remedy,
                          const Targets& targets) {
  Words words{remedy.command, "QUEUE", targets.queue.value_or("")};
  if (targets.count) append(words, {"COUNT", std::to_string(*targets.count)});
  append(words, filter_words(targets.selection));
  // There may be millions.
  const auto act = [&] { return client.call(words, std::chrono::minutes{10}).number(); };
  return can_draw_on(STDERR_FILENO) ? act_with_progress(options, remedy, targets, act) : act();
}

std::string obstacle(const Remedy& remedy, const Answer& job) {
  const std::string& status = job.field("status").text();
  if (remedy.command != std::string_view{"REDRIVE"} || (status != "dead" && status != "expired"))
    return fmt::format("and only {} job can be {}", remedy.suits, remedy.done);
  const std::string unique = runtime::printable(job.field("unique").text());
  const bool waits = !job.field("waiting-for").text().empty();
  if (status == "expired" && unique.empty() && !waits)
    return "and to retry such a job needs feature level 3";
  if (unique.empty() || waits) return "but its undos are still running";
  return fmt::format("but another job has its unique name '{}' now", unique);
}

/// Says why if nothing was done.
bool remedy_job(Client& client, const Remedy& remedy, const std::string& id) {
  Words words{remedy.command, id};
  append(words, remedy.after_id);
  if (client.call(words).number() > 0) return true;
  const Answer job = client.read({"SHOW", id});
  complain(job.is_null()
               ? "there is no job " + runtime::printable(id)
               : fmt::format("{} is {}, {}", id, runtime::printable(job.field("status").text()),
                             obstacle(remedy, job)));
  return false;
}

int apply_remedy(const Remedy& remedy, const ClientOptions& options, const Targets& targets) {
  Client client{options};
  std::int64_t jobs = targets.queue ? remedy_queue(client, options, remedy, targets) : 0;
  std::set<std::string> asked;
  for (const std::string& id : targets.ids) {
    if (asked.insert(id).second && remedy_job(client, remedy, id)) ++jobs;
  }
  print(options.json ? fmt::format("{{\"{}\":{}}}\n", remedy.done, jobs)
                     : fmt::format("{} {} job{}\n", remedy.done, jobs, jobs == 1 ? "" : "s"));
  return jobs < std::ssize(asked) ? exit_failure : exit_success;
}

}  // namespace

int run(const Retry& retry) {
  Remedy redrive{"REDRIVE", "retried", "a dead, expired or parked", {runtime::Status::dead}};
  if (retry.from) redrive.after_id = {"FROM", *retry.from};
  return apply_remedy(redrive, retry.client, retry.targets);
}

int run(const Cancel& cancel) {
  return apply_remedy({"CANCEL", "cancelled", "an unfinished", unfinished_statuses()},
                      cancel.client, cancel.targets);
}

int run(const Signal& signal) {
  const std::string payload = read_operand(signal.payload);
  Client{signal.client}.call({"SIGNAL", signal.id, signal.name, payload});
  if (signal.client.json) print(fmt::format("{{\"signalled\":{}}}\n", json_string(signal.id)));
  return exit_success;
}

int run(const Restart& restart) {
  Client{restart.client}.call({"RESTART", restart.path});
  print(restart.client.json ? fmt::format("{{\"killed\":{}}}\n", json_string(restart.path))
                            : fmt::format("killed {}\n", runtime::printable(restart.path)));
  return exit_success;
}

}  // namespace muster::cli
