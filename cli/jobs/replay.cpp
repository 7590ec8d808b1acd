// `muster replay`. It lists the jobs before it adds any, so that it never meets its own.

#include <fmt/core.h>

#include <algorithm>
#include <span>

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

/// Their bodies are in memory together.
constexpr std::size_t replay_batch = 64;

struct Original {
  std::int64_t created = 0;
  std::string id;
};

/// Oldest first, so that the jobs of one key run in the order that they had.
std::vector<Original> find_originals(Client& client, const Replay& replay) {
  std::vector<Original> found;
  Words filters{"QUEUE", replay.queue, "REPLY", "brief"};
  append(filters, filter_words(replay.selection));
  ProgressBar progress{"listing"};
  scan_pages(client, "JSCAN", filters, [&](const std::vector<Answer>& page) {
    for (const Answer& job : page)
      found.push_back({job.field("ctime").number(), job.field("id").text()});
    progress.show(found.size());
    return true;
  });
  std::stable_sort(found.begin(), found.end(),
                   [](const Original& a, const Original& b) { return a.created < b.created; });
  return found;
}

Words copy_of_job(const Replay& replay, const Answer& job) {
  Words words{"ADDJOB", replay.to.value_or(replay.queue), job.field("body").text(), "0"};
  for (const char* option : {"key", "tenant", "needs", "traceparent"}) {
    if (const std::string& value = job.field(option).text(); !value.empty())
      append(words, {option, value});
  }
  if (const auto priority = job.field("priority").number(); priority != 0)
    append(words, {"PRIORITY", std::to_string(priority)});
  if (!replay.dedup.empty())
    append(words, {"DEDUP", replay.dedup + ':' + job.field("id").text(), "DEDUPFOR", "24h"});
  return words;
}

class Replayer {
 public:
  Replayer(const Replay& replay, Connection& connection)
      : replay_(replay), connection_(connection) {}

  void add_again(std::span<const Original> batch) {
    for (const Original& original : batch) connection_.send({"SHOW", original.id});
    std::vector<Answer> jobs;
    for (std::size_t n = 0; n < batch.size(); ++n) jobs.push_back(receive());
    gone += std::erase_if(jobs, [](const Answer& job) { return job.is_null(); });
    for (const Answer& job : jobs) connection_.send(copy_of_job(replay_, job));
    for (const Answer& job : jobs) {
      const std::string id = receive().text();
      print(replay_.client.json ? fmt::format("{{\"id\":{},\"original\":{}}}\n", json_string(id),
                                              json_string(job.field("id").text()))
                                : runtime::printable(id) + '\n');
      ++added;
    }
  }

  std::size_t added = 0;
  std::size_t gone = 0;

 private:
  Answer receive() {
    Answer answer = connection_.receive(Client::patience);
    if (answer.is_error()) throw Failure{describe_refusal(answer)};
    return answer;
  }

  const Replay& replay_;
  Connection& connection_;
};

}  // namespace

int run(const Replay& replay) {
  Client client{replay.client};
  const std::vector<Original> originals = find_originals(client, replay);
  if (originals.empty()) complain("no job that is still kept finished in that time");
  if (replay.dry_run) {
    for (const Original& original : originals) {
      print(replay.client.json ? "{\"original\":" + json_string(original.id) + "}\n"
                               : runtime::printable(original.id) + '\n');
    }
    return exit_success;
  }
  Replayer replayer{replay, client.connection()};
  try {
    ProgressBar progress{"replaying", originals.size()};
    for (std::size_t first = 0; first < originals.size(); first += replay_batch) {
      replayer.add_again(
          std::span{originals}.subspan(first, std::min(replay_batch, originals.size() - first)));
      progress.show(replayer.added + replayer.gone);
    }
  } catch (const Failure& failure) {
    throw Failure{
        fmt::format("{}\n{} of {} jobs were added again, and up to {} more may have been.",
                    failure.what(), replayer.added, originals.size(), replay_batch)};
  }
  if (replayer.gone == 0) return exit_success;
  throw Failure{runtime::counted(replayer.gone, "job", "jobs") +
                " passed the queue's retention before they could be added again"};
}

}  // namespace muster::cli
