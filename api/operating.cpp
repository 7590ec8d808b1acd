// An operator's calls on a `Node`: listing jobs and workers, limiting tenants, and deleting.

#include <algorithm>

#include "api/node_parts.hpp"
#include "muster/node.hpp"

namespace muster {
namespace {

constexpr std::uint32_t page_jobs = 1'000;

/// Those of a queue, or of all.
void visit_jobs(detail::Client& client, std::optional<std::string_view> queue,
                const JobFilter& filter, const std::function<void(const JobInfo&)>& visit) {
  runtime::ScanJobs scan = detail::to_runtime(queue.value_or(""), filter);
  if (!queue) scan.queue.reset();
  scan.with_payloads = filter.payloads;
  for (std::uint64_t left = filter.limit.value_or(UINT64_MAX); left > 0;) {
    scan.count = static_cast<std::uint32_t>(std::min<std::uint64_t>(left, page_jobs));
    auto page = client.ask<runtime::JobPage>(runtime::Query{scan}).value_or(runtime::JobPage{});
    if (page.jobs.size() > left) page.jobs.resize(left);
    left -= page.jobs.size();
    for (runtime::JobInfo& job : page.jobs) visit(detail::to_public(std::move(job)));
    if (page.cursor == 0) break;
    scan.cursor = page.cursor;
  }
}

bool acts_on_any(detail::Client& client, runtime::Command command) {
  return client.ask<runtime::Count>(std::move(command)).value_or(runtime::Count{}).jobs > 0;
}

TenantInfo public_tenant(runtime::TenantInfo tenant) {
  const auto& [concurrency, rate] = tenant.limits;
  return {
      .name = std::move(tenant.name),
      .limits = {concurrency, rate ? std::optional{Rate{rate->count, rate->period}} : std::nullopt},
      .running = tenant.running,
      .ready = tenant.ready};
}

WorkerInfo public_worker(runtime::WorkerInfo info) {
  runtime::WorkerReport& worker = info.worker;
  return {.name = std::move(worker.name),
          .kind = std::move(worker.kind),
          .host = std::move(worker.host),
          .pid = worker.pid,
          .queues = std::move(worker.queues),
          .match = worker.match,
          .topics = std::move(worker.topics),
          .slots = worker.slots,
          .running = worker.running,
          .draining = worker.draining,
          .since = info.since,
          .silent = info.silent};
}

}  // namespace

std::vector<JobInfo> Node::jobs(std::string_view queue, const JobFilter& filter) const {
  std::vector<JobInfo> all;
  for_each_job(queue, filter, [&](const JobInfo& job) { all.push_back(job); });
  return all;
}

void Node::for_each_job(std::string_view queue, const JobFilter& filter,
                        const std::function<void(const JobInfo&)>& visit) const {
  visit_jobs(*parts().client, queue, filter, visit);
}

std::vector<JobInfo> Node::find_jobs(const JobFilter& filter) const {
  std::vector<JobInfo> all;
  visit_jobs(*parts().client, std::nullopt, filter,
             [&](const JobInfo& job) { all.push_back(job); });
  return all;
}

void Node::limit_tenant(std::string_view queue, std::string_view tenant,
                        const TenantLimits& limits) {
  parts().client->ask<runtime::Done>(runtime::Command{
      runtime::LimitTenant{std::string{queue}, std::string{tenant}, detail::to_runtime(limits)}});
}

std::vector<TenantInfo> Node::limited_tenants(std::string_view queue) const {
  auto list =
      parts()
          .client
          ->ask<runtime::TenantList>(runtime::Query{runtime::ListTenants{std::string{queue}}})
          .value_or(runtime::TenantList{});
  std::vector<TenantInfo> all;
  all.reserve(list.tenants.size());
  for (runtime::TenantInfo& tenant : list.tenants) all.push_back(public_tenant(std::move(tenant)));
  return all;
}

bool Node::delete_queue(std::string_view queue) {
  return acts_on_any(*parts().client, runtime::DropQueue{std::string{queue}});
}

bool Node::delete_topic(std::string_view name) {
  return acts_on_any(*parts().client, runtime::TopicCommand{runtime::DropTopic{std::string{name}}});
}

std::vector<WorkerInfo> Node::workers() const {
  std::vector<WorkerInfo> all;
  runtime::ScanWorkers scan;
  do {
    auto page = parts()
                    .client->ask<runtime::WorkerPage>(runtime::Query{scan})
                    .value_or(runtime::WorkerPage{});
    for (runtime::WorkerInfo& info : page.workers) all.push_back(public_worker(std::move(info)));
    scan.cursor = page.cursor;
  } while (scan.cursor != 0);
  std::ranges::sort(all, {}, &WorkerInfo::name);
  return all;
}

bool Node::drain_worker(std::string_view name) {
  return acts_on_any(*parts().client, runtime::DrainWorker{std::string{name}});
}

}  // namespace muster
