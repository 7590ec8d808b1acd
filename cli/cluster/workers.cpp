// The commands for the workers that the cluster knows: workers, and drain.

#include "protocol/operations/workers.hpp"

#include <fmt/format.h>

#include <thread>

#include "cli/jobs/show.hpp"
#include "cli/output/json.hpp"
#include "cli/output/terminal.hpp"
#include "cli/queues/existing.hpp"
#include "cli/scan.hpp"

namespace muster::cli {
namespace {

using runtime::printable;
using runtime::WorkerInfo;

/// A name may be that of several.
std::vector<WorkerInfo> workers_named(client::Client& client, const std::string& name) {
  auto all = client.call(protocol::list_workers, {});
  std::erase_if(all, [&name](const WorkerInfo& info) { return info.worker.name != name; });
  return all;
}

std::string worker_state(const WorkerInfo& info) {
  std::string state = info.worker.draining ? "draining" : info.worker.running > 0 ? "busy" : "idle";
  if (info.silent < 3 * runtime::check_in_period) return state;
  return state + ", silent for " +
         rough_duration(std::chrono::floor<std::chrono::seconds>(info.silent));
}

std::string sources_of(const runtime::WorkerReport& worker) {
  std::vector<std::string> sources = worker.queues;
  for (const std::string& topic : worker.topics) sources.push_back("topic " + topic);
  return fmt::format("{}", fmt::join(sources, ","));
}

std::string workers_text(const std::vector<WorkerInfo>& workers, std::size_t queues_bytes) {
  Table table;
  table.add({"NAME", "KIND", "HOST", "PID", "QUEUES", "SLOTS", "RUNNING", "STATE"});
  for (const WorkerInfo& info : workers) {
    const runtime::WorkerReport& worker = info.worker;
    table.add({printable(worker.name, runtime::limits::name_bytes), printable(worker.kind),
               printable(worker.host), worker.pid != 0 ? std::to_string(worker.pid) : "-",
               printable(sources_of(worker), queues_bytes), std::to_string(worker.slots),
               std::to_string(worker.running), worker_state(info)});
  }
  return table.render();
}

void print_worker(client::Client& client, const std::string& name, bool json) {
  auto workers = workers_named(client, name);
  if (workers.empty()) throw there_is_no("worker", name);
  protocol::JobSelection running{std::vector{runtime::Status::running}};
  running.filter.worker = name;
  auto jobs = find_jobs(client, std::nullopt, running, SIZE_MAX);
  if (json) {
    return print(fmt::format("{{\"workers\":{},\"jobs\":{}}}\n",
                             json_reply(protocol::list_workers, workers),
                             json_list(jobs, protocol::reply_job)));
  }
  print(workers_text(workers, runtime::limits::worker_queue_bytes) +
        (jobs.empty() ? "" : '\n' + jobs_text(jobs, /*with_queues=*/true)));
}

/// A successor of the same name is not draining, and so is not waited for.
void await_drained(client::Client& client, const Drain& drain) {
  constexpr runtime::Millis pause{500};
  const auto began = std::chrono::steady_clock::now();
  client.patience.outage = std::chrono::seconds{60};
  for (;; std::this_thread::sleep_for(pause)) {
    const auto workers = workers_named(client, drain.name);
    const auto draining =
        std::ranges::find_if(workers, [](const auto& info) { return info.worker.draining; });
    if (draining == workers.end()) return;
    if (drain.timeout && std::chrono::floor<runtime::Millis>(std::chrono::steady_clock::now() -
                                                             began) >= *drain.timeout) {
      throw Failure{
          fmt::format("after {}, worker '{}' is still there, with {}. The drain goes on",
                      runtime::format_duration(*drain.timeout), printable(drain.name),
                      runtime::counted(draining->worker.running, "running job", "running jobs"))};
    }
  }
}

}  // namespace

int run(const Workers& workers) {
  auto client = connect(workers.client);
  if (workers.name) {
    print_worker(client, *workers.name, workers.client.json);
    return exit_success;
  }
  auto all = client.call(protocol::list_workers, {});
  print(workers.client.json ? json_reply(protocol::list_workers, all) + '\n'
                            : workers_text(all, Table::cell_bytes));
  return exit_success;
}

int run(const Drain& drain) {
  auto client = connect(drain.client);
  if (client.call(protocol::drain_worker, {drain.name}).jobs == 0)
    throw there_is_no("worker", drain.name);
  if (drain.wait) await_drained(client, drain);
  print_done(drain.client, drain.wait ? "drained" : "draining", drain.name);
  return exit_success;
}

}  // namespace muster::cli
