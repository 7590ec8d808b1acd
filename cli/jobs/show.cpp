// The commands that describe jobs: show and jobs.

#include "cli/jobs/show.hpp"

#include <fmt/core.h>

#include <functional>

#include "cli/connect.hpp"
#include "cli/jobs/chosen_job.hpp"
#include "cli/output/json.hpp"
#include "cli/output/terminal.hpp"
#include "cli/scan.hpp"
#include "protocol/operations/journal.hpp"
#include "protocol/operations/new_job.hpp"
#include "runtime/model/limits.hpp"

namespace muster::cli {
namespace {

using runtime::JobInfo;
using runtime::printable;
using runtime::Status;

std::string attempts_text(const JobInfo& job) {
  return fmt::format("{} of {}", job.attempt, job.attempts);
}

/// What matters most about a job, given its status.
std::string remark(const JobInfo& job) {
  if (job.status == Status::succeeded) return {};
  if (job.status == Status::running) return job.progress;
  if (!job.error.empty()) return job.error;
  return job.waiting_for.empty() ? "" : "waiting for " + job.waiting_for;
}

/// How the attempts so far have ended: "failures 2, lapses 1".
std::string tally_text(const runtime::Tally& tally) {
  std::string text;
  for (const auto& [name, count] : {std::pair{"failures", tally.failures},
                                    {"crashes", tally.crashes},
                                    {"lapses", tally.lapses},
                                    {"releases", tally.releases},
                                    {"nacks", tally.nacks}}) {
    if (count > 0) text += fmt::format("{}{} {}", text.empty() ? "" : ", ", name, count);
  }
  return text;
}

/// Until the end of a delay, a backoff, a sleep or a timeout.
std::string wakes_in(const JobInfo& job) {
  if (!job.requeue_within || job.status == Status::running) return {};
  return rough_duration(std::chrono::ceil<std::chrono::seconds>(*job.requeue_within));
}

std::string job_text(const protocol::JobReport& report) {
  constexpr std::size_t name_bytes = runtime::limits::name_bytes;
  const JobInfo& job = report.job;
  Table table;
  const auto row = std::bind_front(&Table::add_field, &table);
  row("id", to_string(job.id));
  row("queue", printable(job.queue, name_bytes));
  row("status", name(job.status));
  row("waiting for", printable_lines(job.waiting_for));
  row("wakes in", wakes_in(job));
  row("attempt", attempts_text(job));
  row("setbacks", tally_text(job.tally));
  for (const protocol::OptionValue& option : shown_options(report)) {
    if (option.has_field) row(option.label, printable(option.text, name_bytes));
  }
  row("options", printable(report.options, name_bytes));
  row("worker", printable(job.worker, name_bytes));
  if (job.parent) row("parent", to_string(*job.parent));
  if (job.children > 0)
    row("children", fmt::format("{} of {} finished", job.children_finished, job.children));
  row("created", rough_time(job.created));
  if (job.finished) row("finished", rough_time(*job.finished));
  if (job.expires_within) row("expires in", runtime::format_duration(*job.expires_within));
  row("progress", printable_lines(job.progress));
  row("error", printable_lines(job.error));
  row("body", payload_text(job.body));
  row("result", payload_text(job.result));
  return table.render();
}

std::string history_text(const runtime::Timeline& history) {
  Table table;
  table.add({"TIME", "ATTEMPT", "EVENT", "NAME", "TOOK", "DETAIL"});
  for (const runtime::Event& event : history.events) {
    std::string_view detail = event.detail;
    if (detail.ends_with('\n')) detail.remove_suffix(1);
    table.add({rough_time(event.at), event.attempt == 0 ? "" : std::to_string(event.attempt),
               std::string{name(event.kind)}, printable(event.name, Table::cell_bytes),
               event.took ? rough_millis(*event.took) : "",
               event.worker.empty() ? printable(detail, 2 * Table::cell_bytes)
                                    : "on " + printable(event.worker)});
  }
  table.drop_if_blank("TOOK");
  return table.render();
}

/// Throws a `Failure` that says why, unless the step has a value.
std::string value_of(runtime::StepEntry entry) {
  using State = runtime::StepEntry::State;
  std::string value = std::move(entry.value).value_or("");
  const std::string step = "step '" + printable(entry.name) + "'";
  if (entry.failures > 0 && entry.state != State::done)
    throw Failure{step + " has failed: " + printable_lines(value)};
  if (entry.state == State::open) throw Failure{step + " has no answer yet"};
  if (entry.state == State::timeout) throw Failure{step + " has timed out"};
  return value;
}

void print_step(client::Client& client, const ClientOptions& options, const GivenJob& job,
                const std::string& step) {
  auto entry = client.call(protocol::show_step, {job.id, step});
  if (!entry) throw Failure{"job " + job.text + " has no step '" + printable(step) + "'"};
  if (options.json)
    return print(to_json([&](ReplyVisitor& out) { protocol::reply_entry(out, *entry); }) + '\n');
  print_payload(value_of(std::move(*entry)));
}

}  // namespace

std::string jobs_text(const std::vector<protocol::JobReport>& reports, bool with_queues) {
  Table table;
  table.add({"ID", "QUEUE", "STATUS", "ATTEMPT", "CREATED", "REMARK"});
  for (const protocol::JobReport& report : reports) {
    const JobInfo& job = report.job;
    table.add({to_string(job.id),
               with_queues ? printable(job.queue, runtime::limits::name_bytes) : "",
               std::string{name(job.status)}, attempts_text(job), rough_time(job.created),
               printable(remark(job), Table::cell_bytes)});
  }
  table.drop_if_blank("QUEUE");
  return table.render();
}

int run(const Show& show) {
  auto client = connect(show.client);
  const GivenJob given = resolve(client, show.job);
  if (show.step) {
    print_step(client, show.client, given, *show.step);
    return exit_success;
  }
  auto job = client.call(protocol::get_job, {given.id});
  if (!job) throw Failure{"there is no job " + given.text};
  // The job may have been removed meanwhile.
  auto history = client.call(protocol::get_history, {given.id}).value_or(runtime::Timeline{});
  const auto declare = [&](ReplyVisitor& out) {
    reply_job(out, *job);
    out.list("history", history.events, protocol::reply_event);
  };
  print(show.client.json ? to_json(declare) + '\n' : job_text(*job) + '\n' + history_text(history));
  return exit_success;
}

int run(const Jobs& jobs) {
  auto client = connect(jobs.client);
  auto found = find_jobs(client, jobs.queue, jobs.selection, std::size_t{jobs.limit} + 1);
  const bool has_more = found.size() > jobs.limit;
  if (has_more) found.resize(jobs.limit);
  print(jobs.client.json ? json_list(found, protocol::reply_job) + '\n'
                         : jobs_text(found, !jobs.queue));
  if (has_more) complain(fmt::format("these are the first {}; --limit shows more", jobs.limit));
  return exit_success;
}

}  // namespace muster::cli
