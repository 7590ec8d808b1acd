// `muster replay`. It lists the jobs before it adds any, so that it never meets its own.

#include <fmt/core.h>

#include <span>

#include "cli/connect.hpp"
#include "cli/jobs/job_options.hpp"
#include "cli/output/json.hpp"
#include "cli/output/progress.hpp"
#include "cli/output/terminal.hpp"
#include "cli/scan.hpp"
#include "protocol/operations/jobs.hpp"

namespace muster::cli {
namespace {

/// The bodies of so many jobs are in memory together.
constexpr std::size_t replay_batch = 64;

struct Original {
  runtime::WallTime created;
  runtime::JobId id;
};

/// Oldest first, so that the jobs of one key run in the order that they had.
std::vector<Original> find_originals(client::Client& client, const Replay& replay) {
  std::vector<Original> found;
  ProgressBar progress{"listing"};
  const protocol::ListJobs list{
      {.queue = replay.queue}, replay.selection, protocol::JobDetail::brief};
  scan_pages(client, protocol::list_jobs, list, [&](const protocol::JobListing& page) {
    for (const auto& report : page.jobs) found.push_back({report.job.created, report.job.id});
    progress.show(found.size());
    return true;
  });
  std::ranges::stable_sort(found, {}, &Original::created);
  return found;
}

protocol::AddJob copy_of_job(const Replay& replay, const protocol::JobReport& report) {
  runtime::JobOptions options = read_options(Kept::by_replay, shown_options(report));
  if (!replay.dedup.empty()) {
    protocol::deduplicate(options, replay.dedup + ':' + to_string(report.job.id),
                          std::chrono::days{1});
  }
  return {{.job{replay.to.value_or(replay.queue), report.job.body, std::move(options)}}};
}

struct Replayed {
  std::size_t added = 0;
  std::size_t gone = 0;
};

void add_again(client::Client& client, const Replay& replay, std::span<const Original> batch,
               Replayed& so_far) {
  for (const Original& original : batch) client.send(protocol::get_job, {original.id});
  std::vector<protocol::JobReport> reports;
  for (std::size_t n = 0; n < batch.size(); ++n) {
    if (auto report = client::accepted(client.receive(protocol::get_job)))
      reports.push_back(std::move(*report));
  }
  so_far.gone += batch.size() - reports.size();
  for (const auto& report : reports) client.send(protocol::add_job, copy_of_job(replay, report));
  for (const auto& report : reports) {
    const std::string id = to_string(client::accepted(client.receive(protocol::add_job)).id);
    print(replay.client.json
              ? fmt::format("{{\"id\":\"{}\",\"original\":\"{}\"}}\n", id, to_string(report.job.id))
              : id + '\n');
    ++so_far.added;
  }
}

}  // namespace

int run(const Replay& replay) {
  auto client = connect(replay.client);
  const std::vector<Original> originals = find_originals(client, replay);
  if (originals.empty()) complain("no job that is still kept finished in that time");
  if (replay.dry_run) {
    for (const Original& original : originals) {
      const std::string id = to_string(original.id);
      print(replay.client.json ? "{\"original\":" + json_string(id) + "}\n" : id + '\n');
    }
    return exit_success;
  }
  Replayed so_far;
  try {
    ProgressBar progress{"replaying", originals.size()};
    for (std::size_t first = 0; first < originals.size(); first += replay_batch) {
      const std::size_t count = std::min(replay_batch, originals.size() - first);
      add_again(client, replay, std::span{originals}.subspan(first, count), so_far);
      progress.show(first + count);
    }
  } catch (const Failure& failure) {
    throw Failure{
        fmt::format("{}\n{} of {} jobs were added again, and up to {} more may have been.",
                    failure.what(), so_far.added, originals.size(), replay_batch)};
  }
  if (so_far.gone == 0) return exit_success;
  throw Failure{runtime::counted(so_far.gone, "job", "jobs") +
                " passed the queue's retention before they could be added again"};
}

}  // namespace muster::cli
