#include "cli/top/survey.hpp"

#include <algorithm>
#include <utility>

#include "cli/cluster/members.hpp"
#include "cli/output/json.hpp"
#include "cli/scan.hpp"
#include "runtime/model/limits.hpp"

namespace muster::cli {
namespace {

using runtime::printable;
using runtime::QueueInfo;
using runtime::Status;

// Reasons come from a sample, so that a survey costs the same however many jobs have failed.
constexpr std::size_t sampled_queues = 5;
constexpr std::size_t sampled_jobs = 200;

std::string shown_name(const QueueInfo& queue) {
  return printable(queue.name, runtime::limits::name_bytes);
}

/// An error's first line. Of a command's standard error it takes the last, which says why.
std::string gist(std::string_view error) {
  const std::size_t lines_start = error.find(": ") + 2;
  const bool of_command = error.starts_with("exit code ") || error.starts_with("signal ");
  if (!of_command || error.find('\n') == error.npos)
    return printable(error.substr(0, error.find('\n')));
  return printable(error.substr(0, lines_start)) + printable(error.substr(error.rfind('\n') + 1));
}

std::string without_numbers(std::string text) {
  std::erase_if(text, [](char letter) { return letter >= '0' && letter <= '9'; });
  return text;
}

void find_restarts(const protocol::Branch& branch, std::vector<Survey::Restarts>& found) {
  if (branch.restarts > 0)
    found.push_back({printable(branch.path), branch.restarts, printable(branch.last_exit)});
  for (const protocol::Branch& child : branch.children) find_restarts(child, found);
}

}  // namespace

Survey Surveyor::survey() {
  Survey survey;
  for (const auto part : {&Surveyor::read_nodes, &Surveyor::read_queues,
                          &Surveyor::read_performance, &Surveyor::read_restarts}) {
    try {
      (this->*part)(survey);
    } catch (const std::exception& failure) {
      const std::string_view cause = failure.what();
      if (survey.problem.empty()) survey.problem = printable(cause.substr(0, cause.find('\n')));
    }
  }
  survey.taken = std::chrono::steady_clock::now();
  return survey;
}

void Surveyor::read_queues(Survey& survey) {
  const auto now = std::chrono::steady_clock::now();
  const std::vector<QueueInfo> queues = find_queues(client_);
  std::map<std::string, Counters> counters;
  for (const QueueInfo& queue : queues) {
    Survey::Queue row{shown_name(queue), queue.counts, queue.oldest_ready};
    row.paused = queue.pause != runtime::Pause{};
    counters[queue.name] = {queue.jobs_in, queue.jobs_out};
    if (counted_) {
      Counters before = counters_[queue.name];
      if (before.in > queue.jobs_in) before = {};  // It was forgotten, and has been made again.
      const double seconds = std::chrono::duration<double>{now - *counted_}.count();
      row.in = static_cast<double>(queue.jobs_in - before.in) / seconds;
      row.out = static_cast<double>(std::max(queue.jobs_out, before.out) - before.out) / seconds;
    }
    survey.queues.push_back(std::move(row));
  }
  counters_ = std::move(counters);
  counted_ = now;

  for (const Status status : {Status::dead, Status::scheduled, Status::waiting})
    read_reasons(survey, queues, status);
  std::ranges::stable_sort(survey.reasons, std::greater{}, &Survey::Reason::jobs);
}

void Surveyor::read_reasons(Survey& survey, const std::vector<QueueInfo>& queues, Status status) {
  std::multimap<std::uint64_t, const QueueInfo*, std::greater<>> worst;
  for (const QueueInfo& queue : queues) {
    if (queue.counts[status] > 0) worst.emplace(queue.counts[status], &queue);
    if (worst.size() > sampled_queues) worst.erase(std::prev(worst.end()));
  }
  for (const auto& [jobs, queue] : worst) {
    std::map<std::string, Survey::Reason> kinds;
    for (const auto& report :
         find_jobs(client_, queue->name, {std::vector{status}}, sampled_jobs)) {
      const std::string error = gist(report.job.error);
      const bool dead = report.job.status == Status::dead;
      const bool waits = report.job.status == Status::waiting;
      // A task that sleeps or awaits keeps the error of an attempt that is long past.
      if (waits ? !report.job.parked : !dead && error.empty()) continue;
      const char* const state = dead ? "dead" : waits ? "parked" : "retrying";
      Survey::Reason& reason = kinds[without_numbers(error)];
      reason = {shown_name(*queue), state, error, reason.jobs + 1, jobs > sampled_jobs};
    }
    for (auto& kind : kinds) survey.reasons.push_back(std::move(kind.second));
  }
}

void Surveyor::read_performance(Survey& survey) {
  if (survey.queues.empty()) return;
  protocol::RankQueues rank{.figure = "busy", .count = protocol::most_ranked_queues};
  // A reading from before the command began may lack queues that its user has just made.
  if (!std::exchange(has_ranked_, true)) rank.max_age = runtime::Millis{0};
  protocol::Ranking ranking = client_.call(protocol::rank_queues, rank);
  std::map<std::string, protocol::RankedQueue*> by_name;
  for (protocol::RankedQueue& queue : ranking.queues)
    by_name[printable(queue.name, runtime::limits::name_bytes)] = &queue;
  for (Survey::Queue& row : survey.queues) {
    if (const auto found = by_name.find(row.name); found != by_name.end())
      row.ranked = *found->second;
  }
}

void Surveyor::read_nodes(Survey& survey) {
  auto cluster = client_.call(protocol::get_cluster, {});
  survey.server = printable(to_string(client_.connect().address()));
  survey.nodes = members_table(cluster);
  survey.cluster_json = json_reply(protocol::get_cluster, cluster);
}

void Surveyor::read_restarts(Survey& survey) {
  for (const protocol::TreeOfNode& node : client_.call(protocol::get_tree, {}))
    find_restarts(node.root, survey.restarts);
  std::ranges::stable_sort(survey.restarts, std::greater{}, &Survey::Restarts::count);
}

}  // namespace muster::cli
