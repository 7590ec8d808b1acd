// The commands that look at a node: show, queues, jobs and tree.

#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/jobs/job_words.hpp"
#include "cli/jobs/scan.hpp"
#include "cli/jobs/selection.hpp"
#include "cli/output/report.hpp"
#include "cli/output/terminal.hpp"
#include "client/client.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {

int run(const Show& show) {
  Client client{show.client};
  const Answer job = client.read({"SHOW", show.id});
  if (job.is_null()) throw Failure{"there is no job " + runtime::printable(show.id)};
  // If the job has just been removed, this is null, and has no items.
  const Answer history = client.read({"HISTORY", show.id});
  print(show.client.json ? json_job(job, history.items) + '\n'
                         : job_text(job) + '\n' + timeline_text(history.items));
  return exit_success;
}

int run(const Queues& queues) {
  Client client{queues.client};
  std::vector<Answer> all = scan_queues(client);
  std::ranges::sort(all, [](const Answer& left, const Answer& right) {
    return left.field("name").text() < right.field("name").text();
  });
  print(queues.client.json ? json_listing(all) + '\n' : queues_text(all));
  return exit_success;
}

int run(const Jobs& jobs) {
  Words filters{"QUEUE", jobs.queue, "REPLY", "brief"};
  if (jobs.selection.statuses.empty()) append(filters, {"STATUS", "any"});
  append(filters, filter_words(jobs.selection));
  Client client{jobs.client};
  std::vector<Answer> found = scan(client, "JSCAN", filters, "id", std::size_t{jobs.limit} + 1);
  const bool has_more = found.size() > jobs.limit;
  if (has_more) found.resize(jobs.limit);
  print(jobs.client.json ? json_listing(found) + '\n' : jobs_text(found));
  if (has_more) complain(fmt::format("these are the first {}; --limit shows more", jobs.limit));
  return exit_success;
}

int run(const Tree& tree) {
  const Answer nodes = Client{tree.client}.read({"TREE"});
  print(tree.client.json ? json_ascii(nodes.text()) + '\n' : tree_text(nodes.text()));
  return exit_success;
}

}  // namespace muster::cli
