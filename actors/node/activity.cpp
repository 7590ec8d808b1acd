#include "actors/node/activity.hpp"

#include <algorithm>

#include "runtime/model/glob.hpp"

namespace muster::actors {
namespace {

/// A refusal reads as an empty answer.
template <class Answer>
Answer read(Broker& broker, runtime::Query query) {
  runtime::Reply reply = broker.ask(std::move(query));
  auto* answer = std::get_if<Answer>(&reply);
  return answer != nullptr ? std::move(*answer) : Answer{};
}

/// Calls `is_last` with each job, until that returns true.
bool find_job(Broker& broker, const std::string& queue, runtime::Status status, auto is_last) {
  runtime::ScanJobs scan{.queue = queue, .statuses = {status}};
  do {
    const auto page = read<runtime::JobPage>(broker, scan);
    if (std::ranges::any_of(page.jobs, is_last)) return true;
    scan.cursor = page.cursor;
  } while (scan.cursor != 0);
  return false;
}

/// A ready job may yet be held back by its key, a limit or a pause.
bool waits_for_worker(const runtime::JobInfo& job) {
  return job.waiting_for.starts_with("a worker");
}

}  // namespace

std::vector<std::string> queues_matching(Broker& broker, const std::string& glob) {
  std::vector<std::string> names;
  runtime::ScanQueues scan;
  do {
    const auto page = read<runtime::QueuePage>(broker, scan);
    for (const runtime::QueueInfo& queue : page.queues) {
      if (runtime::matches_glob(glob, queue.name)) names.push_back(queue.name);
    }
    scan.cursor = page.cursor;
  } while (scan.cursor != 0);
  return names;
}

Activity activity_of(Broker& broker, const std::vector<std::string>& queues) {
  using runtime::Status;
  Activity activity;
  for (const std::string& name : queues) {
    const auto queue = read<runtime::QueueInfo>(broker, runtime::ShowQueue{name});
    activity.moves += queue.jobs_in + queue.jobs_out;
    const bool has_ready =
        queue.counts[Status::ready] > 0 && find_job(broker, name, Status::ready, waits_for_worker);
    activity.has_ready |= has_ready;
    if (has_ready || queue.counts[Status::running] > 0) activity.busy_queue = name;
  }
  return activity;
}

std::set<std::string> running_jobs(Broker& broker, const std::vector<std::string>& queues) {
  std::set<std::string> ids;
  for (const std::string& queue : queues) {
    find_job(broker, queue, runtime::Status::running, [&](const runtime::JobInfo& job) {
      ids.insert(to_string(job.id));
      return false;
    });
  }
  return ids;
}

runtime::Millis until_next_timer(Broker& broker, runtime::Millis limit) {
  const auto next = read<runtime::NextTimer>(broker, runtime::FindNextTimer{});
  if (next.due_in) limit = std::min(limit, std::chrono::ceil<runtime::Millis>(*next.due_in));
  return std::max(limit, runtime::Millis{1});
}

}  // namespace muster::actors
