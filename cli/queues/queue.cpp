// The commands that describe, stop and start queues: queues, queue show, pause and resume.

#include <fmt/core.h>

#include "cli/connect.hpp"
#include "cli/output/json.hpp"
#include "cli/output/terminal.hpp"
#include "cli/queues/existing.hpp"
#include "cli/queues/performance.hpp"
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

/// Nothing for a queue that the census leaves out.
std::optional<protocol::RankedQueue> find_in_census(client::Client& client,
                                                    const std::string& queue) {
  protocol::RankQueues rank{
      .name_part = queue, .count = protocol::most_ranked_queues, .max_age = runtime::Millis{0}};
  for (;; rank.skip += protocol::most_ranked_queues) {
    auto page = client.call(protocol::rank_queues, rank).queues;
    const auto found = std::ranges::find(page, queue, &protocol::RankedQueue::name);
    if (found != page.end()) return std::move(*found);
    if (page.size() < protocol::most_ranked_queues) return std::nullopt;
    rank.max_age = protocol::RankQueues{}.max_age;  // Only the first page needs a new reading.
  }
}

std::string percentiles_text(std::optional<runtime::Millis> p50,
                             std::optional<runtime::Millis> p95) {
  return p50 && p95 ? fmt::format("p50 {}, p95 {}", rough_millis(*p50), rough_millis(*p95)) : "";
}

std::string queue_text(const runtime::QueueInfo& queue,
                       const std::optional<protocol::RankedQueue>& ranked) {
  Table table;
  table.add_field("name", runtime::printable(queue.name, runtime::limits::name_bytes));
  table.add_field("pause", protocol::to_wire(queue.pause));
  for (const runtime::Status status : protocol::all_statuses)
    table.add_field(std::string{name(status)}, std::to_string(queue.counts[status]));
  if (protocol::has_actors(queue)) table.add_field("actors", std::to_string(*queue.actors));
  if (!ranked) return table.render();
  const protocol::Performance& lately = ranked->lately;
  table.add_field("workers", fmt::format("{}, with {}", ranked->workers,
                                         runtime::counted(ranked->slots, "slot", "slots")));
  table.add_field("wait", percentiles_text(lately.wait_p50, lately.wait_p95));
  table.add_field("run", percentiles_text(lately.run_p50, lately.run_p95));
  if (const auto percent = failure_percent(lately))
    table.add_field("failing", fmt::format("{:.1f}% of {}", *percent,
                                           runtime::counted(lately.failures + lately.successes,
                                                            "attempt", "attempts")));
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

int run(const QueueShow& show) {
  auto client = connect(show.client);
  runtime::QueueInfo queue = existing_queue(client, show.queue);
  const auto ranked = find_in_census(client, show.queue);
  if (!show.client.json) {
    print(queue_text(queue, ranked));
    return exit_success;
  }
  std::string json = to_json([&](ReplyVisitor& out) { protocol::reply_queue(out, queue); });
  json.insert(json.size() - 1, ',' + performance_members(ranked));
  print(json + '\n');
  return exit_success;
}

int run(const Pause& pause) {
  return set_pause(pause.client, pause.queue, {pause.input, pause.output || !pause.input});
}

int run(const Resume& resume) { return set_pause(resume.client, resume.queue, {}); }

}  // namespace muster::cli
