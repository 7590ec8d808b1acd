// The commands that list, stop and start queues: queues, pause and resume.

#include <fmt/core.h>

#include "cli/connect.hpp"
#include "cli/output/json.hpp"
#include "cli/output/terminal.hpp"
#include "cli/scan.hpp"
#include "protocol/operations/queues.hpp"
#include "runtime/model/limits.hpp"

namespace muster::cli {
namespace {

std::string queues_text(const std::vector<runtime::QueueInfo>& queues) {
  Table table;
  table.add({"QUEUE", "SCHEDULED", "READY", "RUNNING", "WAITING", "SUCCEEDED", "DEAD", "CANCELLED",
             "EXPIRED", "PAUSE",
             std::ranges::any_of(queues, protocol::has_actors) ? "ACTORS" : ""});
  for (const runtime::QueueInfo& queue : queues) {
    std::vector<std::string> row{runtime::printable(queue.name, runtime::limits::name_bytes)};
    for (const std::uint64_t jobs : queue.counts.jobs) row.push_back(std::to_string(jobs));
    row.emplace_back(protocol::to_wire(queue.pause));
    if (protocol::has_actors(queue)) row.push_back(std::to_string(*queue.actors));
    table.add(std::move(row));
  }
  return table.render();
}

int set_pause(const ClientOptions& options, const std::string& queue, runtime::Pause pause) {
  connect(options).call(protocol::pause_queue, {queue, pause});
  print(options.json ? fmt::format("{{\"queue\":{},\"pause\":\"{}\"}}\n", json_string(queue),
                                   protocol::to_wire(pause))
                     : fmt::format("{} {}\n", pause.in || pause.out ? "paused" : "resumed",
                                   runtime::printable(queue)));
  return exit_success;
}

}  // namespace

int run(const Queues& queues) {
  auto client = connect(queues.client);
  auto all = find_queues(client);
  print(queues.client.json ? json_list(all, protocol::reply_queue) + '\n' : queues_text(all));
  return exit_success;
}

int run(const Pause& pause) {
  return set_pause(pause.client, pause.queue, {pause.input, pause.output || !pause.input});
}

int run(const Resume& resume) { return set_pause(resume.client, resume.queue, {}); }

}  // namespace muster::cli
